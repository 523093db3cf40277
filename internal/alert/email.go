package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/smtp"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
)

func sendEmail(ctx context.Context, to *pipeline.Receiver, m message) error {
	server, err := url.Parse(string(to.URL))
	if err != nil {
		return err
	}
	port := cmp.Or(server.Port(), map[string]string{"smtp": "587", "smtps": "465"}[server.Scheme])
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(server.Hostname(), port))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })() // net/smtp takes no context

	c, err := greet(conn, server)
	if err == nil && to.User != "" {
		err = logIn(c, server.Hostname(), to.User, string(to.Secret))
	}
	if err != nil {
		return err
	}
	return submit(c, to, letter(to, m))
}

func greet(conn net.Conn, server *url.URL) (*smtp.Client, error) {
	config := &tls.Config{ServerName: server.Hostname()}
	if server.Scheme == "smtps" {
		return smtp.NewClient(tls.Client(conn, config), server.Hostname())
	}
	c, err := smtp.NewClient(conn, server.Hostname())
	if err != nil {
		return nil, err
	}
	if offered, _ := c.Extension("STARTTLS"); offered {
		return c, c.StartTLS(config)
	}
	return c, nil
}

func logIn(c *smtp.Client, host, user, password string) error {
	auth := smtp.PlainAuth("", user, password, host)
	if _, offered := c.Extension("AUTH"); !slices.Contains(strings.Fields(strings.ToUpper(offered)), "PLAIN") {
		auth = &loginAuth{plain: auth, answers: []string{user, password}}
	}
	if err := c.Auth(auth); err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	return nil
}

// loginAuth is the mechanism LOGIN, which is all that Exchange offers.
type loginAuth struct {
	plain   smtp.Auth
	answers []string
}

// Start refuses where PLAIN does: without TLS, to another machine.
func (a *loginAuth) Start(server *smtp.ServerInfo) (string, []byte, error) {
	_, _, err := a.plain.Start(server)
	return "LOGIN", nil, err
}

func (a *loginAuth) Next(_ []byte, more bool) (answer []byte, err error) {
	if !more {
		return nil, nil
	}
	if len(a.answers) == 0 {
		return nil, errors.New("the server asks for more than a user and a password")
	}
	answer, a.answers = []byte(a.answers[0]), a.answers[1:]
	return answer, nil
}

// submit goes on past an address that is refused, so that one closed mailbox does not silence the others.
func submit(c *smtp.Client, to *pipeline.Receiver, letter []byte) error {
	if err := c.Mail(to.From.Address); err != nil {
		return fmt.Errorf("name the sender: %w", err)
	}
	closed := 0
	for _, recipient := range to.To {
		if err := c.Rcpt(recipient.Address); err != nil {
			if closed++; closed == len(to.To) || !permanent(err) {
				return fmt.Errorf("name the recipient %s: %w", recipient.Address, err)
			}
		}
	}
	data, err := c.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(letter); err != nil {
		return err
	}
	if err := data.Close(); err != nil {
		return err
	}
	_ = c.Quit() // the server has taken it
	return nil
}

func permanent(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500
}

// letter puts nothing that a source wrote in a header.
func letter(to *pipeline.Receiver, m message) []byte {
	subject := cut(headline(m.alerts[0]), 200)
	if len(m.alerts) > 1 {
		subject += fmt.Sprintf(", and %d more alerts", len(m.alerts)-1)
	}
	recipients := make([]string, len(to.To))
	for i, address := range to.To {
		recipients[i] = address.String()
	}
	var text bytes.Buffer
	for _, header := range []string{
		"From: " + to.From.String(),
		"To: " + strings.Join(recipients, ",\r\n "),
		"Subject: " + mime.BEncoding.Encode("utf-8", subject),
		"Date: " + m.at.Format(time.RFC1123Z),
		"Message-ID: <" + m.alerts[0].ID + fmt.Sprint(".", len(m.alerts)) + to.From.Address[strings.LastIndex(to.From.Address, "@"):] + ">",
		"Auto-Submitted: auto-generated",
		"MIME-Version: 1.0",
		"Content-Type: text/plain; charset=utf-8",
		"Content-Transfer-Encoding: quoted-printable",
		"",
	} {
		text.WriteString(header + "\r\n")
	}
	body := quotedprintable.NewWriter(&text)
	fmt.Fprintln(body, m.text)
	body.Close()
	return text.Bytes()
}
