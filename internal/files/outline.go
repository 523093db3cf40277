package files

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/cespare/xxhash/v2"
)

const (
	// window is how much of what precedes a line's end is summed.
	window = 4 << 10
	// markSpacing puts each mark a 32nd further into a log than the last, so that
	// each of its first lines has one, and a terabyte has 800.
	markSpacing = 32
	// lastStretch is how far from the end of a log its last line end is looked for.
	lastStretch = 1 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(text []byte) uint32 { return crc32.Checksum(text, castagnoli) }

// outline is enough of a log's content to tell, without the content, whether
// another file is a longer or a shorter copy of it.
type outline struct {
	edges
	// Marks are sums at line ends that the content alone picks, four bytes each.
	// So those of a shorter copy are the first of a longer one's.
	Marks []byte `json:"marks"`
}

// edges are a log's first line, and the end of its last whole one.
type edges struct {
	Head uint64 `json:"head"`
	End  int64  `json:"end"`
	Tail uint32 `json:"tail"`
}

func (c *content) head() (uint64, error) {
	if err := c.seek(0); err != nil {
		return 0, err
	}
	line, _, err := c.line()
	return xxhash.Sum64(line), err
}

// holds reports whether the content has those edges, and perhaps more after them.
func (c *content) holds(e edges) (bool, error) {
	head, err := c.head()
	var tail []byte
	if err == nil {
		tail, err = c.before(e.End, window)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return false, nil
	}
	return head == e.Head && checksum(tail) == e.Tail, err
}

// survey returns the content's outline and size. Of direct content, whose file
// has fileSize bytes, it reads only a few windows.
func (c *content) survey(ctx context.Context, fileSize int64) (o outline, size int64, err error) {
	if o.Head, err = c.head(); errors.Is(err, io.EOF) {
		return o, 0, nil
	} else if err != nil {
		return o, 0, err
	}
	if err := c.seek(0); err != nil {
		return o, 0, err
	}
	var recent []byte
	noteEnd := func(end int64) { o.End, o.Tail = end, checksum(recent[max(0, len(recent)-window):]) }
	for due, atLineEnd := int64(0), false; err == nil; {
		start := c.at
		chunk, ended, failure := c.chunk()
		if err = failure; atLineEnd && !ended {
			noteEnd(start)
		}
		if len(recent) > bufferSize {
			recent = append(recent[:0], recent[len(recent)-window:]...)
		}
		if recent, atLineEnd = append(recent, chunk...), ended; !ended || c.at < due {
			continue
		}
		noteEnd(c.at)
		o.Marks, due, err = binary.BigEndian.AppendUint32(o.Marks, o.Tail), c.at+c.at/markSpacing, ctx.Err()
		if to := min(due-1, fileSize-c.origin-lastStretch); err == nil && c.direct && to > c.at+bufferSize {
			recent, err = c.before(to, window)
			atLineEnd = false
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return o, c.at, err
}

// copies reports whether c, whose outline is own, is the same log as the one outlined by other.
func (c *content) copies(own, other outline) (bool, error) {
	switch {
	case own.End == other.End:
		return own.edges == other.edges && bytes.Equal(own.Marks, other.Marks), nil
	case own.End < other.End:
		return bytes.HasPrefix(other.Marks, own.Marks), nil
	case !bytes.HasPrefix(own.Marks, other.Marks):
		return false, nil
	}
	return c.holds(other.edges)
}
