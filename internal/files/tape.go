package files

import (
	"fmt"
	"io"
)

var errTooLong = fmt.Errorf("longer than the limit of %d MiB", maxRecord>>20)

// tape keeps what a parser has read until it is cut off. That gives the text of
// each record as written, and bounds what the parser holds.
type tape struct {
	from io.Reader
	kept []byte
	// start is where the part of kept that is still wanted begins, and offset is its place in the input.
	start  int
	offset int64
}

func (t *tape) Read(p []byte) (int, error) {
	if t.start > 0 {
		t.kept, t.start = append(t.kept[:0], t.kept[t.start:]...), 0
	}
	if len(t.kept) > maxRecord {
		return 0, errTooLong
	}
	n, err := t.from.Read(p[:min(len(p), bufferSize)])
	t.kept = append(t.kept, p[:n]...)
	return n, err
}

// cut returns the input from the last cut up to an offset. It lasts until the next Read.
func (t *tape) cut(offset int64) []byte {
	size := min(max(0, int(offset-t.offset)), len(t.kept)-t.start)
	t.start, t.offset = t.start+size, t.offset+int64(size)
	return t.kept[t.start-size : t.start]
}
