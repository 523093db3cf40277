package shape

import (
	"crypto/sha256"
	"slices"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

// hasher computes content hashes: SHA-256 of a record less its ignored fields,
// as compact JSON with sorted keys, the escapes of RFC 8785, and numbers as
// written. Users' tables hold these hashes, so the spelling must never change.
type hasher struct {
	objects *objects
	// ignore is read from the record and from each of its wrappers.
	ignore   []string
	wrappers []document.Value

	canonical, decoded []byte
	paths              []string // room for what is left of ignored paths, on the way down
}

func (h *hasher) sum(record document.Value, wrappers []document.Value) [sha256.Size]byte {
	h.wrappers, h.paths = wrappers, h.paths[:0]
	h.canonical = h.appendValue(h.canonical[:0], record, h.ignore)
	return sha256.Sum256(h.canonical)
}

func (h *hasher) appendValue(dst []byte, v document.Value, ignore []string) []byte {
	switch kind := v.Kind(); {
	case kind == cell.Object:
		return h.appendObject(dst, v, ignore)
	case kind == cell.Array:
		return h.appendArray(dst, v, ignore)
	case v.Escaped():
		h.decoded = v.AppendText(h.decoded[:0])
		return appendQuoted(dst, h.decoded)
	default:
		return append(dst, v.Raw()...)
	}
}

func (h *hasher) appendArray(dst []byte, v document.Value, ignore []string) []byte {
	dst = append(dst, '[')
	for item := range v.Items() {
		dst = append(h.appendValue(dst, item, ignore), ',')
	}
	return closeWith(dst, ']')
}

func (h *hasher) appendObject(dst []byte, v document.Value, ignore []string) []byte {
	if len(h.ignore) > 0 && slices.Contains(h.wrappers, v) {
		first := len(h.paths)
		h.paths = append(append(h.paths, ignore...), h.ignore...)
		ignore = h.paths[first:]
	}
	object := h.objects.open(v)
	dst = append(dst, '{')
	for i := range object.sorted {
		key := &object.sorted[i]
		var inner []string
		if len(ignore) > 0 {
			if slices.Contains(ignore, key.name) {
				continue
			}
			inner = h.descend(ignore, key.name)
		}
		dst = append(h.appendValue(append(dst, key.label...), object.values[key.index], inner), ',')
	}
	return closeWith(dst, '}')
}

// descend returns what is left of the paths that lead through a key.
func (h *hasher) descend(paths []string, key string) []string {
	first := len(h.paths)
	for _, path := range paths {
		if rest, ok := below(path, key); ok {
			h.paths = append(h.paths, rest)
		}
	}
	return h.paths[first:]
}

// closeWith ends an array or object in which a comma follows each element.
func closeWith(dst []byte, closer byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, closer)
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// appendQuoted appends text as a JSON string, with only the escapes of RFC 8785.
func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
