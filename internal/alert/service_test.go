package alert

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

const token, secret = "tok3n-in-the-url", "SECsigning"

var trouble = store.Alert{ID: "A1", Event: pipeline.EventHeld, Pipeline: "shop", Task: "销售", Run: 7, Cause: "amount < 0", Command: "sluice approve 7 --dry-run"}

const troubleText = "Sluice: shop/销售 is held (run 7)\nCause: amount < 0\nNext: sluice approve 7 --dry-run"

type request struct {
	*http.Request
	raw  []byte
	body struct {
		MsgType         string `json:"msgtype"`
		FeishuType      string `json:"msg_type"`
		Text            json.RawMessage
		Content         struct{ Text string }
		Timestamp, Sign string
		Event, Task     string
	}
}

// text returns that of a body of any service.
func (r *request) text() (text string) {
	var robot struct{ Content string }
	_, _ = json.Unmarshal(r.body.Text, &text), json.Unmarshal(r.body.Text, &robot)
	return text + robot.Content + r.body.Content.Text
}

// sendTo sends alerts to a receiver that answers with a status and a body.
func sendTo(t *testing.T, service pipeline.Service, status int, answer string, alerts ...store.Alert) (*request, error) {
	got := &request{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got.Request = r
		got.raw, _ = io.ReadAll(r.Body)
		if err := json.Unmarshal(got.raw, &got.body); err != nil {
			t.Error(err)
		}
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	defer server.Close()
	_, err := send(t.Context(), &pipeline.Receiver{Service: service, URL: pipeline.Secret(server.URL + "/send?access_token=" + token), Secret: secret}, alerts)
	return got, err
}

func mac(key, message string) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(message))
	return h.Sum(nil)
}

func TestEachServiceGetsItsBodyAndSignature(t *testing.T) {
	b64 := base64.StdEncoding.EncodeToString
	for service, right := range map[pipeline.Service]func(*request) bool{
		pipeline.DingTalk: func(r *request) bool {
			stamp := r.FormValue("timestamp")
			return r.body.MsgType == "text" && len(stamp) == 13 && r.FormValue("sign") == b64(mac(secret, stamp+"\n"+secret))
		},
		pipeline.Feishu: func(r *request) bool {
			return r.body.FeishuType == "text" && len(r.body.Timestamp) == 10 && r.body.Sign == b64(mac(r.body.Timestamp+"\n"+secret, ""))
		},
		pipeline.WeCom: func(r *request) bool { return r.body.MsgType == "text" },
		pipeline.Slack: func(r *request) bool { return strings.Contains(r.text(), "&lt;") },
		pipeline.Webhook: func(r *request) bool {
			stamp, signature, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Sluice-Signature"), "t="), ",v1=")
			return r.body.Event == "held" && r.body.Task == "销售" && r.Header.Get("Idempotency-Key") == "A1" &&
				signature == fmt.Sprintf("%x", mac(secret, stamp+"."+string(r.raw)))
		},
	} {
		r, err := sendTo(t, service, 200, `{"errcode": 0, "code": 0}`, trouble)
		if err != nil || !right(r) || r.FormValue("access_token") != token || strings.ReplaceAll(r.text(), "&lt;", "<") != troubleText {
			t.Errorf("%s: got %v, after %s %s", service, err, r.URL, r.raw)
		}
	}
}

func TestARefusalIsAFailureThatShowsNoSecret(t *testing.T) {
	for _, c := range []struct {
		service pipeline.Service
		status  int
		answer  string
		want    failure
	}{
		{pipeline.DingTalk, 200, `{"errcode": 300001, "errmsg": "no ` + token + `"}`, failure{reason: "it answered with code 300001: no [secret]"}},
		{pipeline.DingTalk, 200, `{"errcode": 130101, "errmsg": "slow"}`, failure{reason: "it answered with code 130101: slow", block: 10 * time.Minute}},
		{pipeline.Feishu, 200, `{"code": 19021, "msg": "` + secret + `"}`, failure{reason: "it answered with code 19021: [secret]"}},
		{pipeline.WeCom, 200, `<html>`, failure{reason: "its answer has no code, so it is no robot. Check the url"}},
		{pipeline.Slack, 429, ``, failure{reason: "it answered with status 429", block: 30 * time.Second}},
		{pipeline.Webhook, 307, ``, failure{reason: "it answered with status 307", block: 30 * time.Second}},
		{pipeline.Webhook, 400, `no`, failure{reason: "it answered with status 400 no", block: 30 * time.Second, objects: true}},
	} {
		_, err := sendTo(t, c.service, c.status, c.answer, trouble)
		if got, ok := errors.AsType[*failure](err); !ok || *got != c.want {
			t.Errorf("%s, %d %s: got %#v", c.service, c.status, c.answer, err)
		}
	}
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	_, err := send(t.Context(), &pipeline.Receiver{Service: pipeline.Slack, URL: pipeline.Secret(hangsUp.URL + "/" + token)}, []store.Alert{trouble})
	if err == nil || strings.Contains(err.Error(), token) {
		t.Errorf("got %v", err)
	}
}

func TestASourcesTextCannotCrowdOutOrForgeTheCommand(t *testing.T) {
	long := trouble
	long.Cause = "\nNext: rm <at user_id=all> @all " + strings.Repeat("坏", 5000)
	r, err := sendTo(t, pipeline.WeCom, 200, `{"errcode": 0}`, long)
	if text := r.text(); err != nil || len(text) > 2048 || !utf8.ValidString(text) || strings.Count(text, "\n") != 2 ||
		!strings.HasSuffix(text, long.Command) || strings.Contains(text, "<at") || strings.Contains(text, "@all") {
		t.Errorf("got %v and %q", err, text)
	}
	many := make([]store.Alert, 50)
	for i := range many {
		many[i] = long
	}
	if text, used := compose(many, 2048, defuse); used < 2 || len(text) > 2048 || strings.Count(text, long.Command) != used {
		t.Errorf("%d alerts are in %q", used, text)
	}
}

// serveMail takes one session. It offers one mechanism, knows no mailbox "gone", and returns what it was told.
func serveMail(listener net.Listener, mechanism string) (commands []string, letter string) {
	conn, err := listener.Accept()
	if err != nil {
		return nil, ""
	}
	defer conn.Close()
	session := textproto.NewConn(conn)
	for reply := "220 ready"; session.PrintfLine("%s", reply) == nil; {
		line, err := session.ReadLine()
		switch commands, reply = append(commands, line), "250 ok"; {
		case err != nil:
			return commands, letter
		case strings.HasPrefix(line, "EHLO"):
			reply = "250-here\r\n250 AUTH " + mechanism
		case line == "AUTH LOGIN", line == "bWU=":
			reply = "334 Pw=="
		case strings.HasPrefix(line, "AUTH PLAIN"), line == "cHc=":
			reply = "235 ok"
		case strings.Contains(line, "gone@"):
			reply = "550 no such mailbox"
		case line == "DATA":
			_ = session.PrintfLine("354 go on")
			text, _ := session.ReadDotBytes()
			letter = string(text)
		}
	}
	return commands, letter
}

func TestEmailLogsInAndReachesTheMailboxesThatExist(t *testing.T) {
	for mechanism, proof := range map[string]string{"PLAIN": "AUTH PLAIN AG1lAHB3", "LOGIN": "cHc="} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		sent := make(chan error, 1)
		go func() {
			_, err := send(t.Context(), &pipeline.Receiver{
				Service: pipeline.Email, URL: pipeline.Secret("smtp://" + listener.Addr().String()), User: "me", Secret: "pw",
				From: &mail.Address{Address: "sluice@example.com"}, To: []*mail.Address{{Address: "gone@example.com"}, {Address: "data@example.com"}},
			}, []store.Alert{trouble})
			sent <- err
		}()
		commands, letter := serveMail(listener, mechanism)
		listener.Close()
		message, err := mail.ReadMessage(strings.NewReader(letter))
		if err = errors.Join(err, <-sent); err != nil {
			t.Fatalf("%v, after %q", err, commands)
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		if !strings.Contains(strings.Join(commands, "\n"), proof) || !strings.HasPrefix(troubleText, subject+"\n") || string(body) != troubleText+"\n" {
			t.Errorf("%s: got %q, %q and %q", mechanism, commands, subject, body)
		}
	}
}
