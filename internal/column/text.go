package column

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

var errNotUUID = errors.New("is not a UUID")

func appendVarchar(dst, text []byte, modifier int32) ([]byte, error) {
	if limit := int(modifier - modifierBase); limit > 0 && len(text) > limit && utf8.RuneCount(text) > limit {
		return nil, fmt.Errorf("is longer than the column's %d characters", limit)
	}
	return append(dst, text...), nil
}

// appendLabel appends text for the server to cast, unless an enum's labels lack it.
func appendLabel(dst, text []byte, labels []string) ([]byte, error) {
	known := len(labels) == 0
	for _, label := range labels {
		known = known || label == string(text)
	}
	if known {
		return append(dst, text...), nil
	}
	const shown = 8
	if len(labels) > shown {
		labels = append(labels[:shown:shown], "…")
	}
	return nil, fmt.Errorf("is not one of the enum's labels (%s)", strings.Join(labels, ", "))
}

// appendUUID takes 32 hex digits, with or without hyphens and braces.
func appendUUID(dst, text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	if len(text) > 1 && text[0] == '{' && text[len(text)-1] == '}' {
		text = text[1 : len(text)-1]
	}
	end := len(dst) + 16
	for part := range bytes.SplitSeq(text, []byte("-")) {
		var err error
		if dst, err = hex.AppendDecode(dst, part); err != nil || len(part) == 0 || len(part)%4 != 0 {
			return nil, errNotUUID
		}
	}
	if len(dst) != end {
		return nil, errNotUUID
	}
	return dst, nil
}

// appendBytea decodes PostgreSQL's own \x spelling. Other text stands for its UTF-8 bytes.
func appendBytea(dst, text []byte) []byte {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		if decoded, err := hex.AppendDecode(dst, digits); err == nil {
			return decoded
		}
	}
	return append(dst, text...)
}
