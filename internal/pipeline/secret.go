package pipeline

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/column"
)

const mask = "[secret]"

// secrecy is what a value in some place of the file may have to do with secrets.
type secrecy int

const (
	// public values leave the fetcher, so they may hold no secret.
	public secrecy = iota
	// private values stay in the fetcher, and may hold a ${NAME:secret}.
	private
	// byName values are private, and secret if their key is named like a credential.
	byName
	// address values are private, and their password and credential parameters are secret.
	address
	// hook values are addresses that are secret as a whole, though their host is not.
	hook
	// credential values are secret.
	credential
)

// findSecrets lists and masks the secrets, and refuses those that would leave
// the fetcher. A variable that is a secret in one place is one everywhere.
func (l *loader) findSecrets() {
	for _, leaf := range l.leaves {
		l.hideIn(leaf.node, leaf.form.secrecy)
	}
	known := make(map[string]bool, len(l.secrets))
	for _, secret := range l.secrets {
		known[string(secret)] = true
	}
	origins := map[string]*node{}
	for _, leaf := range l.leaves {
		for _, v := range leaf.variables {
			if leaf.shown != leaf.text && known[v.value] && origins[v.name] == nil {
				origins[v.name] = leaf.node
			}
		}
	}
	for _, leaf := range l.leaves {
		for _, v := range leaf.variables {
			l.keepIn(leaf, v, origins[v.name])
		}
	}
}

// keepIn guards one use of a variable. The origin is where it is a secret, if anywhere.
func (l *loader) keepIn(use leaf, v variable, origin *node) {
	switch {
	case use.form.secrecy == public && v.secret:
		l.reject(use.node, "${%s} is a secret, and this key's value is stored or shown; secrets go in url, path, headers, parameters, auth and tls", v.name)
	case origin == nil:
	case use.form.secrecy == public:
		l.reject(use.node, "${%s} is a secret at %s, and this key's value is stored or shown; if only another part of that value is secret, write that part as ${NAME:secret}", v.name, origin.key())
	case use.shown != mask:
		use.shown = strings.ReplaceAll(use.shown, v.value, mask)
	}
}

func (l *loader) hideIn(n *node, place secrecy) {
	for _, v := range n.variables {
		if v.secret {
			l.addSecret(v.value)
		}
	}
	switch {
	case place == address:
		l.hideAddress(n)
	case place == hook:
		l.hideAddress(n)
		l.addSecret(n.text)
		n.shown = mask
	case place == credential, place == byName && namedSecret(n), place == private && keyAsUser(n):
		l.hide(n)
	}
}

var authScheme = regexp.MustCompile(`^(?i:bearer|basic|token) +`)

// hide makes all of n a secret, and each part that a source may echo alone.
func (l *loader) hide(n *node) {
	n.shown = mask
	l.addSecret(n.text)
	l.addSecret(authScheme.ReplaceAllString(n.text, ""))
	if slices.ContainsFunc(n.variables, func(v variable) bool { return v.secret }) {
		return // The file says which parts are secret.
	}
	for _, v := range n.variables {
		l.addSecret(v.value)
	}
}

func (l *loader) addSecret(text string) {
	if text != "" {
		l.secrets = append(l.secrets, Secret(text))
	}
}

var (
	userInfo   = regexp.MustCompile(`^(\w+://(?:[^/?#:]*:)?)([^/?#]+)@`)
	queryParam = regexp.MustCompile(`[?&][^?&#=]+=[^&#]+`)
)

// hideAddress hides a URL's password (or its user, if that stands alone) and
// its parameters that are named like credentials.
func (l *loader) hideAddress(n *node) {
	add := func(escaped string) {
		l.addSecret(escaped)
		if plain, err := url.PathUnescape(escaped); err == nil {
			l.addSecret(plain)
		}
	}
	if match := userInfo.FindStringSubmatch(n.text); match != nil {
		add(match[2])
		n.shown = userInfo.ReplaceAllString(n.shown, "${1}"+mask+"@")
	}
	for _, pair := range queryParam.FindAllString(n.text, -1) {
		if name, value, _ := strings.Cut(pair, "="); SecretName(name[1:]) && !runTimeValue.MatchString(value) {
			add(value)
			n.shown = strings.ReplaceAll(n.shown, pair, name+"="+mask)
		}
	}
}

// keyAsUser reports whether n is a basic user with no password, which is how some APIs take a key.
func keyAsUser(n *node) bool {
	return n.name == "user" && n.parent.name == "basic" && n.parent.get("password").str() == ""
}

func namedSecret(n *node) bool {
	if n.text == "true" || n.text == "false" || len(n.variables) == 0 && runTimeValue.MatchString(n.text) {
		return false
	}
	for n.parent.is(kindList) {
		n = n.parent
	}
	return SecretName(n.name)
}

var (
	credentialName = regexp.MustCompile(`(^|_)(key|auth|pass|pwd|jwt|session|credentials?|authorization)$|` +
		`((api|app|access|auth|secret|private)key|token|cookie|pass_?word|passwd|passphrase|secret)$`)
	// These name data, as sort_key and pageToken do. Scrubbing their values would damage records.
	dataName = regexp.MustCompile(`(^|_)(sort|order|group|partition|primary|foreign|row|range|search|filter|` +
		`project|issue|space|idempotency|page|next|continuation|sync|start)_?(key|token)$`)
)

// SecretName reports whether a header or parameter is named like a key, token,
// cookie or password. Its last word decides, so keyword and token_type are not.
func SecretName(name string) bool {
	name = strings.Trim(column.Name([]string{name}), "_")
	return credentialName.MatchString(name) && !dataName.MatchString(name)
}
