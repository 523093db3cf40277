package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// sampleSize is how much of a CSV file its layout is worked out from.
const sampleSize = 256 << 10

// csvReader makes records of the rows below a header.
type csvReader struct {
	*tableReader
	layout
	labels [][]byte
	record []byte
	// short counts the rows that lack their last cells, and firstShort is the line of the first.
	short, firstShort int64
}

func (r *tableReader) readCSV(ctx context.Context) error {
	text, sample, err := sampled(r.text)
	if err != nil {
		return err
	}
	c := &csvReader{tableReader: r}
	if c.layout, err = r.layoutOf(sample); err != nil {
		return err
	}
	if len(c.names) == 0 {
		r.doubt("has no header")
	}
	for _, name := range c.names {
		c.labels = append(c.labels, label(name))
	}
	r.out.textual = true
	for rows := newRows(text, c.separator, c.padded); err == nil; {
		var next row
		if next, err = rows.next(); err == nil && next.line > c.header.line {
			err = c.take(ctx, next)
		}
	}
	if c.short > 0 {
		r.outcome.Warnings = append(r.outcome.Warnings, fmt.Sprintf(
			"%s has rows with fewer cells than its header, whose last columns are null: %d, from line %d on", r.out.file, c.short, c.firstShort))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// sampled returns all of a text, and a copy of its first whole lines. Lines that end in a bare \r get a \n instead.
func sampled(from io.Reader) (text io.Reader, sample []byte, err error) {
	buffered := bufio.NewReaderSize(from, sampleSize)
	sample, err = buffered.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if text = buffered; bytes.Contains(sample, []byte("\r")) && !bytes.Contains(sample, []byte("\n")) {
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
		text = transform.NewReader(buffered, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	if err == nil {
		sample = sample[:bytes.LastIndexByte(sample, '\n')+1]
	}
	if len(sample) == 0 {
		return nil, nil, fmt.Errorf("its first line is longer than the limit of %d KiB", sampleSize>>10)
	}
	return text, bytes.Clone(sample), nil
}

func (c *csvReader) take(ctx context.Context, r row) error {
	filled, reach := r.filled()
	reject := func(format string, args ...any) error {
		return c.reject(ctx, r.text, r.line, r.ended, fmt.Sprintf(format, args...))
	}
	switch short := len(r.cells) < len(c.names); {
	case !r.ended && c.unfinished:
		return nil
	case !utf8.Valid(r.text):
		return notUTF8("line", r.line)
	case r.cells == nil:
		return reject("a quote in the row is not closed, or is followed by more text")
	case filled == 0, slices.Equal(r.cells, c.header.cells):
		return nil
	case reach > len(c.names):
		return reject("the row has %d cells, and the header %d; a cell that holds the separator needs quotes", reach, len(c.names))
	case short && (!r.ended || len(r.cells) == 1):
		return reject("the row has %d of the header's %d cells", len(r.cells), len(c.names))
	case short:
		if c.short++; c.short == 1 {
			c.firstShort = r.line
		}
	}
	record := append(c.record[:0], '{')
	for i, label := range c.labels {
		var cell string
		if i < len(r.cells) {
			cell = r.cells[i]
		}
		if c.padded {
			cell = strings.TrimSpace(cell)
		}
		if c.numeric[i] {
			cell = c.notation.plain(cell)
		}
		if record = appendLabel(record, label); cell == "" {
			record = append(record, "null"...)
		} else {
			record = appendString(record, cell)
		}
	}
	c.record = append(record, '}')
	return c.add(ctx, c.record)
}
