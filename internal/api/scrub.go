package api

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

const (
	mask = "[secret]"
	// keptTokens is how many obtained tokens are remembered.
	keptTokens = 32
	// minWord is the length from which a message loses any word that equals a secret.
	minWord = 3
	// minInside is the length from which a distinctive secret is masked even
	// inside a longer word.
	minInside = 8
)

// scrubber masks secrets. It is safe for concurrent use.
//
// A distinctive secret is masked wherever it stands. Masking every "admin" or
// 1234 would corrupt rows, so in a page such a secret is masked only after a
// label such as token= or "password":. In a message it is masked as a word too.
type scrubber struct {
	configured []string

	mu      sync.Mutex
	tokens  []string
	current atomic.Pointer[needles]
}

// needles is what a scrubber looks for.
type needles struct {
	// spellings are longest first, so a secret that holds another goes whole.
	spellings []spelling
	// cores hold a part of each secret that all its spellings have.
	cores [][]byte
}

type spelling struct {
	text string
	// distinctive is true of the secret; inside, if it is also long.
	distinctive, inside bool
}

func newScrubber(configured []string) *scrubber {
	s := &scrubber{configured: configured}
	s.current.Store(newNeedles(configured))
	return s
}

// learn adds a token that the source handed out.
func (s *scrubber) learn(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens = append(slices.DeleteFunc(s.tokens, func(t string) bool { return t == token }), token)
	s.tokens = s.tokens[max(len(s.tokens)-keptTokens, 0):]
	s.current.Store(newNeedles(slices.Concat(s.configured, s.tokens)))
}

func newNeedles(secrets []string) *needles {
	n := &needles{}
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret == "" {
			continue
		}
		n.cores = append(n.cores, []byte(core(secret)))
		sure := distinctive(secret)
		for _, text := range spellings(secret) {
			n.spellings = append(n.spellings, spelling{text, sure, sure && len(secret) >= minInside})
		}
	}
	slices.SortFunc(n.spellings, func(a, b spelling) int { return longestFirst(a.text, b.text) })
	return n
}

// text scrubs a message.
func (s *scrubber) text(text string) string {
	return s.labelled("", text)
}

// labelled scrubs a value that is shown after its name.
func (s *scrubber) labelled(name, text string) string {
	return s.current.Load().replace(name+":", text, true)
}

// params scrubs JSON that is shown to a user, as strictly as a message.
func (s *scrubber) params(json string) []byte {
	e := editor{needles: s.current.Load(), body: []byte(json), message: true}
	return e.scrub(parsed(json))
}

// body scrubs a page, whose parsed form is doc. The result is as valid as body,
// and is body itself unless a secret was found.
func (s *scrubber) body(body []byte, doc document.Value) []byte {
	n := s.current.Load()
	found := &needles{spellings: n.spellings}
	for _, core := range n.cores {
		if bytes.Contains(body, core) {
			found.cores = append(found.cores, core)
		}
	}
	if found.cores == nil {
		return body
	}
	e := editor{needles: found, body: body}
	return e.scrub(doc)
}

// editor copies a body, with a new string for each value or key that has a secret.
type editor struct {
	*needles
	body, out []byte
	copied    int
	message   bool
}

func (e *editor) scrub(doc document.Value) []byte {
	e.visit(document.Value{}, doc)
	if e.out == nil {
		return e.body
	}
	return append(e.out, e.body[e.copied:]...)
}

func (e *editor) visit(key, value document.Value) {
	raw := value.Raw()
	if !slices.ContainsFunc(e.cores, func(core []byte) bool { return bytes.Contains(raw, core) }) {
		return
	}
	switch value.Kind() {
	case cell.Array:
		for item := range value.Items() {
			e.visit(key, item)
		}
	case cell.Object:
		for name, member := range value.Pairs() {
			e.visit(document.Value{}, name)
			e.visit(name, member)
		}
	case cell.String, cell.Number:
		e.edit(key, value)
	default:
	}
}

func (e *editor) edit(key, value document.Value) {
	text := value.Text()
	masked := e.replace(key.Text()+":", text, e.message)
	if masked == text || value.Kind() == cell.Number && masked != mask {
		return
	}
	start, end := value.Span()
	e.out = append(append(e.out, e.body[e.copied:start]...), quote(masked)...)
	e.copied = end
}

// replace masks the secrets in text. The lead is what came before it.
func (n *needles) replace(lead, text string, message bool) string {
	for _, s := range n.spellings {
		if strings.Contains(text, s.text) {
			text = s.replace(lead, text, message)
		}
	}
	return text
}

func (s spelling) replace(lead, text string, message bool) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; {
		i := strings.Index(text[at:], s.text)
		if i < 0 {
			return out.String() + text[copied:]
		}
		start, end := at+i, at+i+len(s.text)
		if !s.meant(lead, text[:start], text[end:], message) {
			at = start + 1
			continue
		}
		out.WriteString(text[copied:start] + mask)
		copied, at = end, end
	}
}

// label is the end of text that announces a credential.
var label = regexp.MustCompile(`(?i)(key|token|secret|passw(or)?d|pwd|auth(orization)?|bearer|basic|cookie)["']?[ :=]+["']?$`)

const labelSpan = 24

// meant reports whether an occurrence between before and after is the secret.
func (s spelling) meant(lead, before, after string, message bool) bool {
	switch {
	case s.inside:
		return true
	case after != "" && isWordByte(after[0]), endsInWord(before):
		return false
	case "["+s.text+"]" == mask && strings.HasSuffix(before, "["):
		return false
	case s.distinctive, message && (len(s.text) >= minWord || strings.HasSuffix(before, "=")):
		return true
	case len(before) < labelSpan:
		return label.MatchString(lead + before)
	}
	return label.MatchString(before[len(before)-labelSpan:])
}

// endsInWord reports whether text ends in a letter or digit that is not part of
// a percent escape.
func endsInWord(text string) bool {
	n := len(text)
	return n > 0 && isWordByte(text[n-1]) && (n < len("%3D") || text[n-len("%3D")] != '%')
}
