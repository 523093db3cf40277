package alert

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

// service is how one kind of receiver is spoken to.
type service struct {
	// It takes so many posts in any period, each with a text of up to size bytes.
	posts  int
	period time.Duration
	size   int
	// escape keeps text from being read as markup.
	escape func(string) string
	send   func(context.Context, *pipeline.Receiver, message) error
}

// message is one post.
type message struct {
	alerts []store.Alert
	text   string
	at     time.Time
}

// services keep a little under the rates that are published. Feishu also allows only five posts in a second.
var services = map[pipeline.Service]service{
	pipeline.DingTalk: {18, time.Minute, 4000, defuse, sendDingTalk},
	pipeline.Feishu:   {3, 2 * time.Second, 4000, defuse, sendFeishu},
	pipeline.WeCom:    {18, time.Minute, 2048, defuse, sendWeCom},
	pipeline.Slack:    {1, 1100 * time.Millisecond, 4000, escapeSlack, sendSlack},
	pipeline.Webhook:  {20, time.Second, 4000, verbatim, sendWebhook},
	pipeline.Email:    {20, time.Minute, 32000, verbatim, sendEmail},
}

func sign(key, message string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

// robotText is the body that DingTalk and WeCom take.
type robotText struct {
	Type string `json:"msgtype"`
	Text struct {
		Content string `json:"content"`
	} `json:"text"`
}

func newRobotText(text string) robotText {
	body := robotText{Type: "text"}
	body.Text.Content = text
	return body
}

func sendDingTalk(ctx context.Context, to *pipeline.Receiver, m message) error {
	address, err := url.Parse(string(to.URL))
	if err != nil {
		return err
	}
	if secret := string(to.Secret); secret != "" {
		stamp, query := strconv.FormatInt(m.at.UnixMilli(), 10), address.Query()
		query.Set("timestamp", stamp)
		query.Set("sign", base64.StdEncoding.EncodeToString(sign(secret, stamp+"\n"+secret)))
		address.RawQuery = query.Encode()
	}
	return tellRobot(ctx, address.String(), newRobotText(m.text))
}

func sendWeCom(ctx context.Context, to *pipeline.Receiver, m message) error {
	return tellRobot(ctx, string(to.URL), newRobotText(m.text))
}

func sendFeishu(ctx context.Context, to *pipeline.Receiver, m message) error {
	var body struct {
		Timestamp string `json:"timestamp,omitempty"`
		Sign      []byte `json:"sign,omitempty"`
		Type      string `json:"msg_type"`
		Content   struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	body.Type, body.Content.Text = "text", m.text
	if to.Secret != "" {
		body.Timestamp = strconv.FormatInt(m.at.Unix(), 10)
		body.Sign = sign(body.Timestamp+"\n"+string(to.Secret), "")
	}
	return tellRobot(ctx, string(to.URL), body)
}

// tooFast holds the codes with which robots say that they are sent too much, and how long they then refuse.
var tooFast = map[int]time.Duration{
	130101: 10 * time.Minute, 410100: 10 * time.Minute, // DingTalk
	45009: time.Minute, // WeCom
	11232: time.Minute, // Feishu
}

// tellRobot posts to a service that reports failure inside a 200.
func tellRobot[Body any](ctx context.Context, address string, body Body) error {
	answer, err := postJSON(ctx, address, body)
	if err != nil {
		return err
	}
	var reply struct {
		ErrCode, Code *int
		ErrMsg, Msg   string
	}
	if json.Unmarshal(answer, &reply) != nil || reply.ErrCode == nil && reply.Code == nil {
		return &failure{reason: "its answer has no code, so it is no robot. Check the url"}
	}
	for _, code := range []*int{reply.ErrCode, reply.Code} {
		if code != nil && *code != 0 {
			return &failure{reason: fmt.Sprintf("it answered with code %d: %s", *code, reply.ErrMsg+reply.Msg), block: tooFast[*code]}
		}
	}
	return nil
}

func sendSlack(ctx context.Context, to *pipeline.Receiver, m message) error {
	_, err := postJSON(ctx, string(to.URL), struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}{Text: m.text})
	return err
}

func sendWebhook(ctx context.Context, to *pipeline.Receiver, m message) (err error) {
	a, body := m.alerts[0], []byte(to.Body)
	if len(body) == 0 {
		body, err = encode(struct {
			store.Alert
			Text string `json:"text"`
		}{a, m.text})
		if err != nil {
			return err
		}
	}
	header := http.Header{"Sluice-Event": {string(a.Event)}, "Idempotency-Key": {a.ID}}
	if to.Secret != "" {
		header.Set("Sluice-Signature", fmt.Sprintf("t=%d,v1=%x", m.at.Unix(), sign(string(to.Secret), fmt.Sprintf("%d.%s", m.at.Unix(), body))))
	}
	for name, value := range to.Headers {
		header.Set(name, string(value))
	}
	_, err = post(ctx, string(to.URL), header, body)
	return err
}
