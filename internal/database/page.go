package database

import (
	"errors"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

// pageWriter makes JSON arrays of records from rows.
type pageWriter struct {
	// labels are what precedes each value: a brace or a comma, and the column's name.
	labels   [][]byte
	spellers []speller
	remarks  *sluicev1.Remarks

	body []byte
	// rows counts all that were added, and taken those before the page in the making.
	rows, taken int64
	lastSize    int
}

func newPageWriter(s *selection) *pageWriter {
	w := &pageWriter{remarks: s.remarks()}
	opening := "{"
	for _, c := range s.columns {
		w.labels = append(w.labels, append(spellText([]byte(opening), []byte(c.name)), ':'))
		w.spellers, opening = append(w.spellers, c.speller()), ","
	}
	return w
}

func (w *pageWriter) add(row [][]byte) error {
	if len(row) != len(w.labels) {
		return errors.New("its columns changed during the run")
	}
	if w.body == nil {
		w.body = append(make([]byte, 0, w.lastSize+w.lastSize/8), '[')
	} else {
		w.body = append(w.body, ',')
	}
	for i, value := range row {
		if w.body = append(w.body, w.labels[i]...); value == nil {
			w.body = append(w.body, "null"...)
		} else {
			w.body = w.spellers[i](w.body, value)
		}
	}
	w.body, w.rows = append(w.body, '}'), w.rows+1
	return nil
}

func (w *pageWriter) full() bool {
	return w.rows-w.taken >= source.PageRecords || len(w.body) >= source.PageBytes
}

// take ends the page in the making. It has no body if it has no rows.
func (w *pageWriter) take() page {
	if w.body == nil {
		return page{}
	}
	p := page{append(w.body, ']'), w.taken, w.remarks}
	w.body, w.taken, w.lastSize = nil, w.rows, min(len(w.body), source.PageBytes)
	return p
}
