package pipeline

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
)

func (r *resolver) auth(n *node) *Auth {
	a := &Auth{
		Bearer: Secret(n.get("bearer").str()),
		Header: textMap[Secret](n.get("header")),
		Query:  textMap[Secret](n.get("query")),
		OAuth2: r.oauth2(n.get("oauth2")),
		Login:  r.login(n.get("login")),
	}
	if basic := n.get("basic"); basic != nil {
		a.Basic = &Basic{User: basic.get("user").str(), Password: Secret(basic.get("password").str())}
		if strings.Contains(a.Basic.User, ":") {
			r.fail(basic.get("user"), "must not hold a colon; give the password as password")
		}
	}
	if schemes := []string{"bearer", "basic", "oauth2", "login"}; len(n.among("header", "query")) == 0 || len(n.among(schemes...)) > 1 {
		r.exactlyOne(n, append(schemes, "header", "query")...)
	}
	for _, value := range n.scalars() {
		for _, v := range value.variables {
			a.Variables = append(a.Variables, v.name)
		}
	}
	slices.Sort(a.Variables)
	a.Variables = slices.Compact(a.Variables)
	return a
}

func textMap[T ~string](n *node) map[string]T {
	if n == nil {
		return nil
	}
	texts := map[string]T{}
	for _, m := range n.entries() {
		texts[m.name] = T(m.text)
	}
	return texts
}

func (r *resolver) oauth2(n *node) *OAuth2 {
	if n == nil {
		return nil
	}
	if len(n.among("client_secret", "refresh_token")) == 0 {
		r.lacks(n, "needs a client_secret or a refresh_token")
	}
	return &OAuth2{
		TokenURL:     n.get("token_url").str(),
		ClientID:     n.get("client_id").str(),
		ClientSecret: Secret(n.get("client_secret").str()),
		Scopes:       n.get("scopes").texts(),
		RefreshToken: Secret(n.get("refresh_token").str()),
	}
}

func (r *resolver) login(n *node) *Login {
	if n == nil {
		return nil
	}
	send := n.get("send")
	login := &Login{
		Path:    n.get("path").str(),
		Token:   n.get("token").str(),
		Expires: n.get("expires").str(),
		Header:  textMap[string](send.get("header")),
		Query:   textMap[string](send.get("query")),
	}
	for _, m := range n.get("params").members() {
		login.Params = append(login.Params, Param{Name: m.name, JSON: m.json()})
	}
	if send == nil {
		login.Header = map[string]string{"Authorization": "Bearer {token}"}
	} else if !strings.Contains(send.json(), "{token}") && !strings.Contains(send.json(), `{"token":null}`) {
		r.lacks(send, `must use {token}, as in {header: {Authorization: "Bearer {token}"}}`)
	}
	return login
}

func (r *resolver) tls(n *node) *TLS {
	if r.offline {
		return nil
	}
	t := &TLS{CA: r.pem(n.get("ca")), Cert: r.pem(n.get("cert")), Key: Secret(r.pem(n.get("key")))}
	r.addSecret(string(t.Key))
	r.onlyWith(n, "cert", "key")
	r.onlyWith(n, "key", "cert")
	if t.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(t.CA)) {
		r.fail(n.get("ca"), "holds no PEM certificate")
	}
	if t.Cert != "" && t.Key != "" {
		if _, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key)); err != nil {
			r.fail(n, "cert and key are not a pair: %v", err)
		}
	}
	return t
}

// pem returns n's text if it is PEM, or else the file that it names. Messages
// leave the text out, since it may be a damaged key.
func (r *resolver) pem(n *node) string {
	if !n.sound() || strings.Contains(n.text, "-----BEGIN") {
		return n.str()
	}
	content, err := r.read(beside(n, n.text), maxValueSize)
	switch {
	case err != nil:
		r.fail(n, "must be PEM text or the path of a PEM file: %v", err)
	case len(content) == 0:
		r.fail(n, "names an empty file")
	}
	return string(content)
}
