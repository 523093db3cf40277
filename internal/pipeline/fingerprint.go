package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
)

// unprinted are the keys, of a task and of its time, that change neither what a run reads nor what it writes.
var unprinted = []string{"schedule", "rate", "retry", "timeout", "concurrency", "tls", "description", "history", "checks", "quiet_after", "tests", "rescan"}

// fingerprint hashes a task's keys as the file gives them, secrets masked. It
// depends on no Go type, so a release that adds a key changes no fingerprint.
func fingerprint(root, task *node) string {
	hash := sha256.New()
	for _, n := range root.among("schema", "timezone", "naming") {
		writeCanonical(hash, n)
	}
	for _, n := range printed(task) {
		if n.name == "time" {
			n = &node{name: n.name, kind: kindMapping, children: printed(n)}
		}
		writeCanonical(hash, n)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func printed(n *node) []*node {
	return sortedByName(slices.DeleteFunc(n.entries(), func(m *node) bool { return slices.Contains(unprinted, m.name) }))
}

func sortedByName(members []*node) []*node {
	return slices.SortedFunc(slices.Values(members), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
}

func writeCanonical(w io.Writer, n *node) {
	tag, children := "null", n.children
	switch n.kind {
	case kindNull:
		// A list of nulls reads it as text.
		if n.parent != nil && n.parent.name == "nulls" {
			tag += n.text
		}
	case kindString:
		tag = "string"
	case kindLiteral:
		tag = "literal"
	case kindList:
		tag = "list"
	case kindMapping:
		tag, children = "mapping", sortedByName(children)
	}
	fmt.Fprintf(w, "%d:%s %s %d:%s %d;", len(n.name), n.name, tag, len(n.shown), n.shown, len(children))
	for _, child := range children {
		writeCanonical(w, child)
	}
}
