package export

import (
	"io"

	"github.com/sluice/sluice/internal/dataset"
)

// chunkSize is about how much an encoder writes at once.
const chunkSize = 256 << 10

// lines encodes a format that has a line for each row.
type lines struct {
	w         io.Writer
	appendRow func(dst []byte, values [][]byte) []byte
	// broken is a line that cannot be parsed.
	broken  string
	pending []byte
	begun   bool
}

func newJSONLines(w io.Writer, columns []dataset.Column) *lines {
	return &lines{w: w, broken: `{"error":"the export failed here`, appendRow: func(dst []byte, values [][]byte) []byte {
		return append(dataset.AppendObject(dst, columns, values), '\n')
	}}
}

func (l *lines) row(values [][]byte) error {
	if l.pending = l.appendRow(l.pending, values); len(l.pending) < chunkSize {
		return nil
	}
	return l.finish()
}

func (l *lines) finish() error {
	_, err := l.w.Write(l.pending)
	l.pending, l.begun = l.pending[:0], true
	return err
}

func (l *lines) spoil() {
	if l.begun {
		_, _ = io.WriteString(l.w, l.broken) // the export has failed already
	}
}
