package files

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

// rejectHead is how much is kept of a record that is too large.
const rejectHead = 64 << 10

// position is a record's source_position.
type position [16]byte

// pager publishes one file's records as JSON arrays.
type pager struct {
	file   string
	values map[string]string
	sink   source.Sink
	// textual is that of the remarks.
	textual bool
	// intact is asked before each page leaves, so that none holds what a change to the file has garbled.
	intact func() error

	// index is the record_index of the next record.
	index     int64
	count     int32
	body      []byte
	positions []byte
	rejects   map[int32]string
	// failure stays, so that a reader cannot take a sink's error for the end of its file.
	failure error
}

func newPager(file string, values map[string]string, sink source.Sink) *pager {
	return &pager{file: file, values: values, sink: sink, rejects: map[int32]string{}}
}

// add takes a record as JSON. at may be nil if the task has no use for it.
func (p *pager) add(ctx context.Context, record []byte, at *position) error {
	opening := byte(',')
	if p.count == 0 {
		opening = '['
	}
	p.body = append(append(p.body, opening), record...)
	if at != nil {
		p.positions = append(p.positions, at[:]...)
	}
	if p.count, p.index = p.count+1, p.index+1; p.count < source.PageRecords && len(p.body) < source.PageBytes {
		return nil
	}
	return p.flush(ctx)
}

// reject takes text that is no record, with its line's number.
func (p *pager) reject(ctx context.Context, text []byte, at *position, line int64, reason string) error {
	if len(text) > maxRecord {
		text, reason = text[:rejectHead], fmt.Sprintf("the line is longer than the limit of %d MiB", maxRecord>>20)
	}
	p.rejects[p.count] = fmt.Sprintf("%s:%d: %s", p.file, line, reason)
	return p.add(ctx, appendString(nil, text), at)
}

func (p *pager) flush(ctx context.Context) error {
	if p.count > 0 && p.failure == nil {
		p.failure = p.publish(ctx)
	}
	return p.failure
}

func (p *pager) publish(ctx context.Context) error {
	stamp, err := p.sink.Stamp(ctx)
	if err != nil {
		return err
	}
	if err := p.intact(); err != nil {
		return err
	}
	err = p.sink.Publish(ctx, source.Page{
		Body: append(p.body, ']'), FetchedAt: stamp, Endpoint: p.file, Values: p.values, File: p.file, FirstIndex: p.index - int64(p.count),
		Remarks: &sluicev1.Remarks{Textual: p.textual, Positions: p.positions, Rejects: p.rejects},
	})
	p.count, p.body, p.positions = 0, p.body[:0], p.positions[:0]
	clear(p.rejects)
	return err
}

// appendString mends invalid UTF-8 with U+FFFD.
func appendString[Text []byte | string](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// label returns what precedes a field's value in a record.
func label(name string) []byte { return append(appendString(nil, name), ':') }

// appendLabel begins a field of the record that began with a brace.
func appendLabel(record, label []byte) []byte {
	if len(record) > len("{") {
		record = append(record, ',')
	}
	return append(record, label...)
}
