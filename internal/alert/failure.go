package alert

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
)

// failure is why a message was not taken.
type failure struct {
	reason string
	// block is how long the receiver wants to be left alone.
	block time.Duration
	// objects reports that the receiver works, and refuses this very message.
	objects bool
}

func (f *failure) Error() string { return f.reason }

const longestReason = 300

// discreet returns err with nothing of the receiver's URL or secrets in it.
// Go's own errors quote the URL, and a receiver may echo what it was sent.
func discreet(ctx context.Context, to *pipeline.Receiver, err error) *failure {
	var f failure
	if known, ok := errors.AsType[*failure](err); ok {
		f = *known
	} else if ctx.Err() != nil {
		f.reason = "it did not answer in time"
	} else {
		f.reason = root(err).Error()
	}
	for _, secret := range secretsOf(to) {
		f.reason = strings.ReplaceAll(f.reason, secret, "[secret]")
	}
	f.reason = cut(screen.Safe(strings.Join(strings.Fields(f.reason), " ")), longestReason)
	return &f
}

// root leaves out the layers of an error that name an address.
func root(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("look up its host: " + lookup.Err)
	}
	return err
}

// secretsOf returns a receiver's secrets and their parts, the longest first.
func secretsOf(to *pipeline.Receiver) []string {
	const shortestPart = 6 // shorter ones are words such as v2 and send
	whole := []string{string(to.URL), string(to.Secret)}
	parts := strings.FieldsFunc(string(to.URL), func(r rune) bool { return strings.ContainsRune(":/?&=@#", r) })
	if u, err := url.Parse(string(to.URL)); err == nil {
		password, _ := u.User.Password()
		whole, parts = append(whole, password, u.Host), append(parts, u.RequestURI())
		for _, values := range u.Query() {
			parts = append(parts, values...)
		}
	}
	for _, value := range to.Headers {
		parts = append(parts, strings.Fields(string(value))...)
	}
	parts = append(parts, strings.FieldsFunc(string(to.Body), func(r rune) bool { return strings.ContainsRune(`{}[]:,"`, r) })...)
	secrets := append(slices.DeleteFunc(whole, func(s string) bool { return s == "" }),
		slices.DeleteFunc(parts, func(s string) bool { return len(s) < shortestPart })...)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}
