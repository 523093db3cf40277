package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/host"
)

// The tokens have no flags, since anyone on the machine can read a command line.
const (
	consoleVariable  = "SLUICE_CONSOLE_TOKEN"
	datasetsVariable = "SLUICE_DATASETS_TOKEN"
)

const (
	sessionCookie = "sluice_session"
	sessionLife   = 7 * 24 * time.Hour
)

// role is what a request may do. Each may do all that those before it may.
type role int

const (
	stranger role = iota
	reader        // of datasets
	operator
)

// tokens has the token of each role that has one.
type tokens map[role]string

var validToken = regexp.MustCompile(`^[!-~]{16,512}$`)

func readTokens() (tokens, error) {
	t := tokens{}
	for holder, variable := range map[role]string{operator: consoleVariable, reader: datasetsVariable} {
		switch token, err := host.Secret(variable); {
		case err != nil:
			return nil, err
		case validToken.MatchString(token):
			t[holder] = token
		case token != "":
			return nil, fmt.Errorf("%s must be 16 to 512 ASCII characters, with no space. Make one with: openssl rand -hex 24", variable)
		}
	}
	if t[reader] != "" && t[reader] == t[operator] {
		return nil, fmt.Errorf("%s and %s are the same, so a reader could steer the tasks. Change one", consoleVariable, datasetsVariable)
	}
	return t, nil
}

// gate decides who may do what.
type gate struct {
	tokens tokens
	// loopback is true of the address that is listened on, whoever connects to it.
	loopback bool
}

// open reports that no token is asked for. A token that is set applies on
// loopback too, where a proxy may stand in front.
func (g gate) open() bool { return g.loopback && len(g.tokens) == 0 }

func (g gate) announce(log *slog.Logger, address netip.AddrPort) {
	switch {
	case g.loopback:
		log.Info("the console is at http://" + address.String())
	case len(g.tokens) == 0:
		log.Warn("the console is closed, since --listen is not on loopback. Set " + consoleVariable + " to open it")
	}
}

var crossOrigin http.CrossOriginProtection

// screen refuses what another site can make a browser send, and everything if the console is closed.
// The page that says so still needs its style sheets.
func (g gate) screen(r *http.Request) error {
	switch {
	case r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/static/"):
	case !g.loopback && len(g.tokens) == 0:
		return refuse(http.StatusForbidden, "the console is closed, since it is not on loopback and has no token. Set %s, and start it again", consoleVariable)
	case g.open() && !isLocal(r.Host):
		// A site can point its own name at 127.0.0.1, and the browser then takes the console for that site.
		return refuse(http.StatusForbidden, "without a token the console answers only to localhost. Use that name, or set %s", consoleVariable)
	case crossOrigin.Check(r) != nil:
		return refuse(http.StatusForbidden, "this request came from another site, so nothing was done")
	}
	return nil
}

func isLocal(hostAndPort string) bool {
	name := (&url.URL{Host: hostAndPort}).Hostname()
	address, _ := netip.ParseAddr(name)
	return address.IsLoopback() || strings.EqualFold(name, "localhost")
}

func (g gate) admit(r *http.Request, least role) error {
	switch has := g.roleOf(r); {
	case has >= least:
		return nil
	case has == stranger:
		return refuse(http.StatusUnauthorized, "this needs a token. Send it as the header Authorization: Bearer TOKEN")
	}
	return refuse(http.StatusForbidden, "this token only reads datasets")
}

func (g gate) roleOf(r *http.Request) role {
	if g.open() {
		return operator
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return g.holder(token)
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return stranger
	}
	seconds, _, _ := strings.Cut(cookie.Value, ".")
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	until := time.Unix(unix, 0)
	for holder, token := range g.tokens {
		if same(cookie.Value, session(token, until)) && time.Now().Before(until) {
			return holder
		}
	}
	return stranger
}

func (g gate) holder(given string) role {
	for holder, token := range g.tokens {
		if same(strings.TrimSpace(given), token) {
			return holder
		}
	}
	return stranger
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// session proves that its bearer once had a token, and does not give the token
// away. Any replica can check it, and changing the token ends it.
func session(token string, until time.Time) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprint(mac, sessionCookie, until.Unix())
	return fmt.Sprintf("%d.%x", until.Unix(), mac.Sum(nil))
}

// signInForm asks for a token, and then goes on to Next.
type signInForm struct {
	Next    string
	Refused bool
}

// localPath matches no address that a browser would take for another site's.
var localPath = regexp.MustCompile(`^/([a-z][!-\[\]-~]*)?$`)

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	next := r.PostFormValue("next")
	if !localPath.MatchString(next) {
		next = "/"
	}
	holder := c.gate.holder(r.PostFormValue("token"))
	if holder == stranger {
		c.log.Warn("refused a wrong token", "client", r.RemoteAddr)
		c.render(w, r, http.StatusUnauthorized, "sign-in", signInForm{Next: next, Refused: true})
		return
	}
	until := time.Now().Add(sessionLife)
	setSession(w, r, session(c.gate.tokens[holder], until), until)
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func signOut(w http.ResponseWriter, r *http.Request) {
	setSession(w, r, "", time.Unix(0, 0))
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func setSession(w http.ResponseWriter, r *http.Request, value string, until time.Time) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", Expires: until, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"), // TLS ends at a proxy, but the browser knows
	})
}
