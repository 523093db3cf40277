package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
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
	// total is a row that is held back, since it may be no record if it is the last.
	total *row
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
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case c.total != nil:
		return c.endWith(ctx, *c.total)
	}
	return nil
}

// endWith takes a last row that reads as a total. With no blank cell it could as well be a record.
func (c *csvReader) endWith(ctx context.Context, total row) error {
	if filled, _ := total.filled(); filled < len(c.names) {
		return c.reject(ctx, total.text, total.line, true, "the row looks like a total, not a record")
	}
	c.outcome.Warnings = append(c.outcome.Warnings, fmt.Sprintf("line %d of %s may be a total, and was loaded as a record", total.line, c.out.file))
	return c.addRow(ctx, total)
}

// sampled returns all of a text, and a copy of its first whole lines.
func sampled(from io.Reader) (text io.Reader, sample []byte, err error) {
	buffered := bufio.NewReaderSize(from, sampleSize)
	if sample, err = buffered.Peek(sampleSize); err == nil {
		sample = sample[:bytes.LastIndexByte(sample, '\n')+1]
	} else if !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if len(sample) == 0 {
		return nil, nil, fmt.Errorf("its first line is longer than the limit of %d KiB", sampleSize>>10)
	}
	return buffered, bytes.Clone(sample), nil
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
	if held := c.total; held != nil {
		c.total = nil
		if err := c.addRow(ctx, *held); err != nil {
			return err
		}
	}
	if isTotal(r) {
		c.total = new(r.clone())
		return nil
	}
	return c.addRow(ctx, r)
}

var (
	totalWord = regexp.MustCompile(`^((?i:(grand )?totals?|sum|summe|gesamt)|合计|总计|合計|總計)[:：]?$`)
	figure    = regexp.MustCompile(`^[-\d., ]*$`)
)

// isTotal reports whether a row has a word such as Total, and after it only figures.
func isTotal(r row) bool {
	first := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
	return totalWord.MatchString(r.cells[first]) && !slices.ContainsFunc(r.cells[first+1:], func(cell string) bool { return !figure.MatchString(cell) })
}

func (c *csvReader) addRow(ctx context.Context, r row) error {
	c.record = append(c.record[:0], '{')
	for i, label := range c.labels {
		var cell string
		if i < len(r.cells) {
			cell = r.cells[i]
		}
		if c.padded || c.numeric[i] {
			cell = strings.TrimSpace(cell)
		}
		if c.numeric[i] && c.notation != nil {
			cell = c.notation.plain(cell)
		}
		if c.record = appendLabel(c.record, label); cell == "" {
			c.record = append(c.record, "null"...)
		} else {
			c.record = appendString(c.record, cell)
		}
	}
	c.record = append(c.record, '}')
	return c.add(ctx, c.record)
}
