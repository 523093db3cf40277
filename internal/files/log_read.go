package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/source"
)

// place is the start of a line of a log.
type place struct {
	// Settings is the fingerprint of the task that got there. Other settings start again.
	Settings string `json:"settings"`
	Offset   int64  `json:"offset"`
	// Lines and Records count those before it, and Chain is a sum of those lines.
	Lines   int64  `json:"lines"`
	Records int64  `json:"records"`
	Chain   uint32 `json:"chain"`
	// Seen is how far the log has been read. It is past Offset while the last record may still grow.
	Seen int64 `json:"seen"`
}

// entry is a record in the making: a line, and those that continue it.
type entry struct {
	start place
	end   int64
	at    position
	// text has the first line in its first size bytes, and groups is the pattern's match there, or nil.
	text   []byte
	size   int
	groups []int
	// blanks counts the empty lines since its last, which belong to it only if more follows.
	blanks int
}

// logReader turns a part of a log into records.
type logReader struct {
	*Source
	out    *pager
	labels [][]byte // by group; nil if it has no name
	id     position
	// seen is how far earlier runs have read.
	seen int64

	place  place
	entry  entry
	open   bool
	record []byte
	// mangled is the number of the first line that is not UTF-8.
	mangled int64
}

func (s *Source) readLog(ctx context.Context, f file, w logWork, out *pager) (outcome source.Outcome, err error) {
	c, err := s.open(f)
	if err != nil {
		return outcome, err
	}
	defer c.close()
	if out.intact, err = onlyGrows(c); err != nil {
		return outcome, err
	}
	if same, err := c.holds(w.Edges); !same || err != nil {
		return outcome, cmp.Or(err, errChanged)
	}
	out.textual, out.index = true, w.From.Records
	r := &logReader{Source: s, out: out, seen: w.From.Seen, place: w.From}
	id := sha256.Sum256([]byte(w.Log))
	copy(r.id[:], id[:])
	for _, name := range s.Pattern.SubexpNames() {
		if r.labels = append(r.labels, nil); name != "" {
			r.labels[len(r.labels)-1] = label(name)
		}
	}
	reached, err := r.read(ctx, c, w.To)
	if err == nil {
		outcome.Reached = source.Memos{w.Log: encode(reached)}
	}
	if r.mangled > 0 {
		outcome.Warnings = []string{fmt.Sprintf("%s:%d is not UTF-8, so U+FFFD stands for some of its bytes. If the log has another encoding, set encoding, as in encoding: gbk", f, r.mangled)}
	}
	return outcome, err
}

// onlyGrows returns a check that an open file still has the bytes that it now ends with.
func onlyGrows(c *content) (func() error, error) {
	now, err := statOf(c.file)
	tail := func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(c.from(max(0, now.Size-window)), min(now.Size, window)))
	}
	was, failure := tail()
	return func() error {
		if is, err := tail(); err != nil || !bytes.Equal(is, was) || int64(len(is)) < min(now.Size, window) {
			return cmp.Or(err, errChanged)
		}
		return nil
	}, cmp.Or(err, failure)
}

// read publishes the records that begin before an offset, and returns where the next read is to begin.
func (r *logReader) read(ctx context.Context, c *content, to int64) (reached place, err error) {
	ended := true
	for err = c.seek(r.place.Offset); err == nil && c.at < to; {
		var line []byte
		if line, ended, err = c.line(); err != nil {
			break
		}
		reached = r.place
		r.place.Offset, r.place.Lines = c.at, r.place.Lines+1
		r.place.Chain = crc32.Update(r.place.Chain, castagnoli, line)
		if c.decoder != nil {
			line, _ = c.decoder.Bytes(line) // it mends what it cannot decode
		}
		err = r.take(ctx, line, reached)
	}
	switch {
	case errors.Is(err, io.EOF):
		return reached, errChanged
	case err != nil:
		return reached, err
	case r.open && (r.Multiline || !ended && r.entry.blanks == 0):
		reached = r.entry.start
	case ended:
		reached = r.place
	}
	if reached.Seen = c.at; r.open {
		err = r.close(ctx)
	}
	if err != nil {
		return reached, err
	}
	return reached, r.out.flush(ctx)
}

// take adds a line, which began at start, to the open entry, or opens another with it.
func (r *logReader) take(ctx context.Context, line []byte, start place) (err error) {
	e := &r.entry
	if len(bytes.TrimSpace(line)) == 0 {
		e.blanks++
		return nil
	}
	if r.mangled == 0 && !utf8.Valid(line) {
		r.mangled = r.place.Lines
	}
	mayJoin := r.open && r.Multiline && len(e.text)+e.blanks+len(line) < maxRecord
	joins := mayJoin && r.Continuation != nil && r.Continuation.Match(line)
	var groups []int
	if !joins && len(line) <= maxRecord {
		groups = r.lines.match(line)
	}
	if joins || mayJoin && r.Continuation == nil && groups == nil && e.groups != nil {
		e.text = append(append(e.text, bytes.Repeat([]byte("\n"), e.blanks+1)...), line...)
		e.end, e.blanks = r.place.Offset, 0
		return nil
	}
	if r.open {
		err = r.close(ctx)
	}
	*e, r.open = entry{start: start, end: r.place.Offset, at: r.position(), text: append(e.text[:0], line...), size: len(line), groups: groups}, true
	r.place.Records++
	return err
}

// position is that of the line just read: seven bytes for its log and five for
// its number, so that rows sort as they were written, and the chain, so that no
// line can take the row of another even if Sluice's own tables are lost.
func (r *logReader) position() (at position) {
	binary.BigEndian.PutUint64(at[4:], uint64(r.place.Lines))
	copy(at[:7], r.id[:])
	binary.BigEndian.PutUint32(at[12:], r.place.Chain)
	return at
}

// close publishes the open entry. Its further lines go to the last group that took part in the match.
func (r *logReader) close(ctx context.Context) error {
	e := &r.entry
	switch {
	case e.end <= r.seen: // it was left open, and has not grown
		r.out.index++
		return nil
	case e.groups == nil:
		return r.out.reject(ctx, e.text, &e.at, e.start.Lines+1, "the line does not match pattern")
	}
	r.record = append(r.record[:0], '{')
	for i, label := range r.labels {
		if label != nil && e.groups[2*i] >= 0 {
			r.record = appendString(appendLabel(r.record, label), e.text[e.groups[2*i]:e.groups[2*i+1]])
		}
	}
	if rest := e.text[e.size:]; len(rest) > 0 && len(r.record) > len("{") {
		r.record = append(r.record[:len(r.record)-1], appendString(nil, rest)[1:]...)
	}
	r.record = append(r.record, '}')
	return r.out.add(ctx, r.record, &e.at)
}
