package pipeline

import (
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"time"
)

// Event is something that a receiver can be told.
type Event string

// The events. The first three are troubles, which EventRecovered ends.
const (
	EventFailed    Event = "failed"
	EventHeld      Event = "held"
	EventQuiet     Event = "quiet"
	EventRecovered Event = "recovered"
	EventSucceeded Event = "succeeded"
)

// Service is a kind of receiver.
type Service string

// The services, by their keys in the file.
const (
	DingTalk Service = "dingtalk"
	Feishu   Service = "feishu"
	WeCom    Service = "wecom"
	Slack    Service = "slack"
	Webhook  Service = "webhook"
	Email    Service = "email"
)

// Receiver is one entry of alerts.
type Receiver struct {
	// Name is unique in its pipeline. It stands for the receiver in logs and
	// tables, so alerts that are waiting outlast a change of URL.
	Name    string
	Service Service
	Events  []Event
	// Tasks are the names of the tasks and models that it hears of; nil is all.
	Tasks []string

	URL Secret
	// Secret signs a request, or is the password of an email's User.
	Secret Secret
	// Headers and Body are a webhook's. Body is JSON text, or empty for the alert itself.
	Headers map[string]Secret
	Body    Secret
	// User, From and To are an email's.
	User string
	From *mail.Address
	To   []*mail.Address
}

// Wants reports whether the receiver hears of an event of a task or model.
func (r *Receiver) Wants(event Event, name string) bool {
	return slices.Contains(r.Events, event) && (r.Tasks == nil || slices.Contains(r.Tasks, name))
}

// Quiet says when a task has gone quiet. A zero duration is no limit.
type Quiet struct {
	// Scheduled leaves it to the task's schedule how long it may go without a success.
	Scheduled bool
	// Success and Change are how long it may go without a run that succeeds, and without one that changes a row.
	Success, Change time.Duration
}

var (
	hookURL   = required("url", checked(validHookURL).as(hook), "The URL to post to. All of it is a secret.")
	mailbox   = parsedBy(parseMailbox).as(private)
	signedBot = object(hookURL, optional("secret", text.as(credential), "The robot's signing secret, if it has one."))
)

var serviceKeys = []key{
	optional("dingtalk", signedBot, "A DingTalk group's robot."),
	optional("feishu", signedBot, "A Feishu or Lark group's robot."),
	optional("wecom", object(hookURL), "A WeCom group's robot."),
	optional("slack", object(hookURL), "A Slack incoming webhook."),
	optional("webhook", object(
		hookURL,
		optional("secret", text.as(credential), "Signs each request, in the header Sluice-Signature."),
		optional("headers", mappingOf(validHeaderName, headerValue.as(byName)), "Request headers."),
		optional("body", parameters, "A JSON body to send in place of the alert."),
	), "Any URL that takes a POST of JSON."),
	optional("email", object(
		required("url", checked(validMailURL).as(hook), "The server: smtp://HOST:PORT, with STARTTLS if offered, or smtps://HOST:PORT."),
		optional("user", text.as(private), "The name to log in with."),
		optional("password", text.as(credential), "The user's password."),
		required("from", mailbox, "The sender's address."),
		required("to", oneOrMore(mailbox), "The addresses to send to."),
	), "Mail, through an SMTP server."),
}

var alertsKey = optional("alerts", listOf(object(append(slices.Clone(serviceKeys),
	optional("when", oneOrMore(choice("failed", "held", "quiet", "recovered", "succeeded")), "The events to send. Default: all but succeeded."),
	optional("tasks", oneOrMore(text), "The tasks and models to tell of, by name or glob. Default: all."),
	optional("name", text, "What logs call this receiver. Default: its service, numbered from the second on."),
)...)), "Who is told of trouble, recovery and success.")

var quietKey = optional("quiet_after", oneOf(checked(validQuiet), object(
	optional("success", span, "The longest time without a run that succeeds."),
	optional("change", span, "The longest time without a run that changes a row."),
)), "How long without a success is worth an alert, or never. Default: until 30m after its next scheduled time.")

func validQuiet(text string) error {
	if text == "never" {
		return nil
	}
	_, err := parseSpan(text)
	return err
}

func validHookURL(text string) error {
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("must be a URL that starts with https:// or http://")
	}
	return nil
}

func validMailURL(text string) error {
	switch u, err := url.Parse(text); {
	case err != nil, u.Scheme != "smtp" && u.Scheme != "smtps", u.Hostname() == "":
		return errors.New("must be a URL such as smtp://mail.example.com:587 or smtps://mail.example.com")
	case u.User != nil:
		return errors.New("must name only the server; give the login as user and password")
	}
	return nil
}

func parseMailbox(text string) (*mail.Address, error) {
	address, err := mail.ParseAddress(text)
	if err != nil {
		return nil, errors.New("must be one address, such as data@example.com or Data Team <data@example.com>")
	}
	return address, nil
}

func quiet(n *node) Quiet {
	if n.scalar() {
		return Quiet{Success: n.durationOr(0)}
	}
	success := n.get("success")
	return Quiet{Scheduled: success == nil, Success: success.durationOr(0), Change: n.get("change").durationOr(0)}
}

// names returns the keys of a mapping.
func (n *node) names() (names []string) {
	for _, member := range n.entries() {
		names = append(names, member.name)
	}
	return names
}

// receivers takes the names of the file's tasks and models.
func (r *resolver) receivers(n *node, names []string) (receivers []*Receiver) {
	counts := map[Service]int{}
	for _, item := range n.items() {
		to := r.receiver(item, names)
		if to == nil {
			continue
		}
		if to.Name == "" {
			to.Name = string(to.Service)
			if counts[to.Service]++; counts[to.Service] > 1 {
				to.Name = fmt.Sprint(to.Name, "-", counts[to.Service])
			}
		}
		if slices.ContainsFunc(receivers, func(other *Receiver) bool { return other.Name == to.Name }) {
			r.fail(item, "another receiver is named %s too; give this one another name", to.Name)
		}
		receivers = append(receivers, to)
	}
	return receivers
}

func (r *resolver) receiver(item *node, names []string) *Receiver {
	n := r.exactlyOne(item, object(serviceKeys...).keyNames()...)
	if n == nil {
		return nil
	}
	to := &Receiver{
		Name: item.get("name").str(), Service: Service(n.name), Events: r.events(item.get("when")), Tasks: r.subjects(item.get("tasks"), names),
		URL: Secret(n.get("url").str()), Secret: Secret(n.get("secret").textOr(n.get("password").str())),
		Headers: textMap[Secret](n.get("headers")), Body: Secret(n.get("body").json()),
		User: n.get("user").str(), From: parsed(n.get("from"), parseMailbox, nil),
	}
	for _, address := range n.get("to").items() {
		to.To = append(to.To, parsed(address, parseMailbox, nil))
	}
	r.notEmpty(n.get("to"), "address")
	r.onlyWith(n, "user", "password")
	r.onlyWith(n, "password", "user")
	return to
}

func (r *resolver) events(n *node) (events []Event) {
	if n == nil {
		return []Event{EventFailed, EventHeld, EventQuiet, EventRecovered}
	}
	r.notEmpty(n, "event")
	for _, name := range n.texts() {
		events = append(events, Event(name))
	}
	return events
}

func (r *resolver) subjects(patterns *node, names []string) (chosen []string) {
	r.notEmpty(patterns, "name")
	for _, pattern := range patterns.items() {
		matched := matching(names, pattern.text)
		if len(matched) == 0 {
			r.fail(pattern, "no task or model matches %q%s", pattern.text, suggest(pattern.text, names))
		}
		chosen = append(chosen, matched...)
	}
	return chosen
}

func (r *resolver) notEmpty(list *node, noun string) {
	if list.is(kindList) && len(list.children) == 0 {
		r.fail(list, "needs at least one %s", noun)
	}
}
