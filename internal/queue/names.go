package queue

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// The durable consumers. Autoscaling watches them by these names.
const (
	normalizer = "normalizer"
	loader     = "loader"
)

// The second token of a task's subjects.
const (
	kindRaw  = "raw"  // live pages, kept for replay
	kindRedo = "redo" // a replay's pages, removed once they are handled
	kindRows = "rows"
	kindAny  = "*"
)

// Namespaces have no upper case, so that two never share a stream's name.
var validNamespace = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// names are one namespace's streams and subjects.
type names struct {
	namespace string
	raw, rows string // the streams
	parts     string // the subject of RAW for pieces of large messages
}

func newNames(namespace string) names {
	namespace = cmp.Or(namespace, "sluice")
	upper := strings.ToUpper(namespace)
	return names{namespace: namespace, raw: upper + "_RAW", rows: upper + "_ROWS", parts: namespace + ".part"}
}

func (n names) subject(kind, pipeline, task string) string {
	return n.namespace + "." + kind + "." + token(pipeline) + "." + token(task)
}

// all matches the subjects of one kind for every task.
func (n names) all(kind string) string { return n.namespace + "." + kind + ".>" }

func (n names) is(kind, subject string) bool {
	return strings.HasPrefix(subject, n.namespace+"."+kind+".")
}

func (n names) nudge(topic Topic) string { return n.namespace + ".nudge." + string(topic) }

// token turns a name into one token of a subject, a different one for each name.
func token(name string) string {
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-' {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	if escaped.Len() == 0 || escaped.Len() > 255 {
		return fmt.Sprintf("~%x", sha256.Sum256([]byte(name)))
	}
	return escaped.String()
}
