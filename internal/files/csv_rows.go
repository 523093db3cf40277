package files

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// row is a record of a CSV file, as cells.
type row struct {
	line int64
	// cells is nil if its quotes make no sense.
	cells []string
	// text is as written, and ended reports that a line break follows it.
	text  []byte
	ended bool
}

func (r row) clone() row {
	r.cells, r.text = slices.Clone(r.cells), bytes.Clone(r.text)
	return r
}

// filled counts the cells that are not blank, and reach those up to the last such.
func (r row) filled() (filled, reach int) {
	for i, cell := range r.cells {
		if strings.TrimSpace(cell) != "" {
			filled, reach = filled+1, i+1
		}
	}
	return filled, reach
}

// rows reads a CSV file. Its parser is strict, since a lax one lets a stray
// quote swallow the rows that follow; a line that it refuses is looked at alone.
type rows struct {
	parser *csv.Reader
	tape   *tape
	line   int64
}

func newRows(text io.Reader, separator rune, padded bool) *rows {
	t := &tape{from: text}
	parser := csv.NewReader(t)
	parser.Comma, parser.FieldsPerRecord, parser.ReuseRecord, parser.TrimLeadingSpace = separator, -1, true, padded && separator != '\t'
	return &rows{parser: parser, tape: t}
}

// next returns a row that lasts until the next call, or [io.EOF].
func (r *rows) next() (row, error) {
	cells, err := r.parser.Read()
	text := r.tape.cut(r.parser.InputOffset())
	next := row{cells: cells, text: bytes.Trim(text, "\r\n"), ended: bytes.HasSuffix(text, []byte("\n"))}
	if err == nil {
		line, _ := r.parser.FieldPos(0)
		next.line, r.line = int64(line), int64(line)
		return next, nil
	}
	fault, ok := errors.AsType[*csv.ParseError](err)
	switch {
	case errors.Is(err, errTooLong):
		return next, fmt.Errorf("the row after line %d is %w. Look there for a quote that is never closed", r.line, err)
	case !ok:
		return next, err
	case errors.Is(err, csv.ErrBareQuote): // as in 5" pipe
		lax := csv.NewReader(strings.NewReader(string(next.text) + "\n"))
		lax.Comma, lax.TrimLeadingSpace, lax.LazyQuotes = r.parser.Comma, r.parser.TrimLeadingSpace, true
		if next.cells, _ = lax.Read(); strings.HasSuffix(next.cells[len(next.cells)-1], "\n") {
			return next, fmt.Errorf("line %d has both a stray quote and one that stays open. Put quotes around each cell that holds one, and double it", fault.Line)
		}
	case bytes.Contains(next.text, []byte("\n")):
		return next, fmt.Errorf("the quote that opens on line %d is not closed as it should be. Close it, and double each quote inside it", fault.StartLine)
	case r.parser.Comma == '\t' && next.ended: // many programs quote nothing between tabs
		next.cells = strings.Split(string(next.text), "\t")
	default:
		next.cells = nil
	}
	next.line, r.line = int64(fault.StartLine), int64(fault.StartLine)
	return next, nil
}
