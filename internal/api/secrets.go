package api

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/sluice/sluice/internal/pipeline"
)

// secretsOf lists a pipeline's secrets, with the forms that they take in a
// request and that a source may therefore echo.
func secretsOf(p *pipeline.Pipeline) []string {
	var secrets []string
	for _, secret := range p.Secrets {
		secrets = append(secrets, string(secret))
	}
	for _, task := range p.Tasks {
		if u, err := url.Parse(task.API.URL); err == nil && u.User != nil {
			password, _ := u.User.Password()
			secrets = append(secrets, basicSecrets(u.User.Username(), password)...)
		}
		if task.API.Auth != nil {
			secrets = append(secrets, authSecrets(task.API.Auth)...)
		}
	}
	for _, secret := range secrets {
		secrets = append(secrets, parts(secret)...)
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func authSecrets(auth *pipeline.Auth) []string {
	secrets := []string{string(auth.Bearer)}
	for _, named := range []map[string]pipeline.Secret{auth.Header, auth.Query} {
		for _, secret := range named {
			secrets = append(secrets, string(secret))
		}
	}
	if b := auth.Basic; b != nil {
		secrets = append(secrets, basicSecrets(b.User, string(b.Password))...)
	}
	if o := auth.OAuth2; o != nil {
		secret := string(o.ClientSecret)
		secrets = append(secrets, secret, string(o.RefreshToken), basic(url.QueryEscape(o.ClientID), url.QueryEscape(secret)))
	}
	return secrets
}

// basicSecrets takes a user with no password for the key that it is.
func basicSecrets(user, password string) []string {
	if password == "" {
		return []string{user, basic(user, "")}
	}
	return []string{password, basic(user, password)}
}

var (
	schemeAndCredential = regexp.MustCompile(`^(?i:bearer|basic|token|api-?key|key|oauth|ssws|bot) +(\S+)$`)
	longCookie          = regexp.MustCompile(`(?:^|; *)[\w.-]+=([^;=][^;]{15,})`)
)

// parts returns what is secret by itself in a header's value: the credential
// after its scheme, or the long values of a cookie.
func parts(secret string) (found []string) {
	for _, pattern := range []*regexp.Regexp{schemeAndCredential, longCookie} {
		for _, match := range pattern.FindAllStringSubmatch(secret, -1) {
			found = append(found, match[1])
		}
	}
	return found
}

var (
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
	htmlSafe      = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
)

// spellings returns the ways in which a secret is written inside other text,
// the longest first.
func spellings(secret string) []string {
	all := []string{secret}
	for _, escaped := range []string{url.QueryEscape(secret), escapeQuery(secret), url.PathEscape(secret), escapeRest(secret)} {
		lower := percentEscape.ReplaceAllStringFunc(escaped, strings.ToLower)
		all = append(all, escaped, lower, strings.ReplaceAll(escaped, "%2F", "/"), escapeQuery(escaped))
	}
	quoted := quote(secret)
	quoted = quoted[1 : len(quoted)-1]
	for _, escaped := range []string{quoted, asciiJSON(quoted), htmlSafe.Replace(quoted), htmlSafe.Replace(asciiJSON(quoted))} {
		all = append(all, escaped, strings.ReplaceAll(escaped, "/", `\/`))
	}
	slices.SortFunc(all, longestFirst)
	return slices.Compact(all)
}

func longestFirst(a, b string) int {
	return cmp.Or(len(b)-len(a), strings.Compare(a, b))
}

// asciiJSON writes what is not ASCII as \u escapes.
func asciiJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r <= unicode.MaxASCII {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// distinctive reports whether text that equals a secret must be that secret. A
// word such as "admin", or a number such as 123456, may as well be data.
func distinctive(secret string) bool {
	hasLetter := strings.ContainsFunc(secret, unicode.IsLetter)
	hasOther := strings.ContainsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) })
	switch {
	case hasLetter && hasOther:
		return len(secret) >= 6
	case hasLetter:
		return len(secret) >= 9
	}
	return len(secret) >= 12
}

// core returns a secret's longest run of ASCII letters and digits, which no
// escaping changes. It is empty if the secret has none.
func core(secret string) string {
	runs := strings.FieldsFunc(secret, func(r rune) bool { return r > unicode.MaxASCII || !isWordByte(byte(r)) })
	return slices.MinFunc(append(runs, ""), longestFirst)
}

func isWordByte(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
