// Package shape turns a page into batches of rows. It splits the body into
// records, and unwraps, hashes, flattens and cleans each. It does no input or
// output, and knows nothing of the table's types.
package shape

import (
	"fmt"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// A batch ends with the record that brings it to either size. Exploded rows count.
	// Receipts know a batch by its number, so these sizes are part of the message format.
	batchRows = 5000
	batchText = 2 << 20

	// A larger record is rejected, and only its head is kept.
	maxRecord  = 64 << 20
	recordHead = 64 << 10
	// maxElements is the most rows that one record may explode into.
	maxElements = 100_000
	// maxPageRows is the most rows, exploded ones included, that a page may yield.
	maxPageRows = 2 * document.MaxRecords
)

// Batches returns a page's records as one or more batches, and always the same
// ones for the same page. A page that cannot be read gives one batch with an
// error. The batches share the page's memory.
func Batches(page *sluicev1.Page) []*sluicev1.Batch {
	batches, err := split(page)
	if err != nil {
		batches = []*sluicev1.Batch{{Error: err.Error()}}
	}
	for i, batch := range batches {
		batch.Task, batch.Place = page.GetTask(), page.GetPlace()
		batch.Mode, batch.Origin = page.GetMode(), page.GetOrigin()
		batch.Number, batch.Count = int32(i), int32(len(batches))
	}
	return batches
}

func split(page *sluicev1.Page) ([]*sluicev1.Batch, error) {
	rules, err := compile(page)
	if err != nil {
		return nil, err
	}
	body, err := document.ParsePage(page.GetBody())
	if err != nil {
		return nil, err
	}
	defer body.Release()
	records, err := recordsOf(body, page)
	if err != nil {
		return nil, err
	}
	var batches []*sluicev1.Batch
	for position, rows := 0, 0; position < len(records) || len(batches) == 0; {
		b := newBuilder(rules)
		for ; position < len(records) && !b.full(); position++ {
			row := b.addRemarked(records[position], position, page.GetRemarks())
			if page.GetMode() == sluicev1.Mode_MODE_PAYLOAD {
				row.Address = page.GetAddresses()[position]
			}
		}
		if rows += b.rowCount; rows > maxPageRows {
			return nil, fmt.Errorf("the page explodes into more than %d rows; ask for smaller pages", maxPageRows)
		}
		batches = append(batches, describe(b.batch(), page.GetRemarks()))
	}
	return batches, nil
}

func recordsOf(body document.Value, page *sluicev1.Page) ([]document.Value, error) {
	if page.GetMode() != sluicev1.Mode_MODE_PAYLOAD {
		return body.Records(page.GetTask().GetShape().GetRecords())
	}
	records, err := body.Records("")
	if err == nil && len(records) != len(page.GetAddresses()) {
		return nil, fmt.Errorf("the page has %d payloads for %d rows", len(records), len(page.GetAddresses()))
	}
	return records, err
}

// builder fills one batch.
type builder struct {
	parent   *table
	children []*table // for each explode
	rows     []*sluicev1.Row

	rowCount, textSize int
}

func newBuilder(rules *rules) *builder {
	b := &builder{parent: newTable(rules)}
	for _, explode := range rules.explodes {
		b.children = append(b.children, newTable(explode.rules))
	}
	return b
}

func (b *builder) full() bool { return b.rowCount >= batchRows || b.textSize >= batchText }

func (b *builder) batch() *sluicev1.Batch {
	batch := &sluicev1.Batch{Fields: b.parent.listed, Rows: b.rows}
	for _, child := range b.children {
		batch.ExplodedFields = append(batch.ExplodedFields, &sluicev1.Fields{Fields: child.listed})
	}
	return batch
}

func (b *builder) add(record document.Value, position int) *sluicev1.Row {
	row := b.shape(record)
	b.rows = append(b.rows, b.count(row, position))
	return row
}

func (b *builder) count(row *sluicev1.Row, position int) *sluicev1.Row {
	row.Position = int32(position)
	b.rowCount++
	b.textSize += len(row.GetText())
	return row
}

func (b *builder) shape(record document.Value) *sluicev1.Row {
	raw := record.Raw()
	switch {
	case len(raw) > maxRecord:
		return b.parent.reject(raw[:recordHead],
			fmt.Sprintf("the record has %d bytes, and the limit is %d MiB", len(raw), maxRecord>>20))
	case record.Kind() != cell.Object:
		return b.parent.reject(raw, "the record is "+record.Describe()+", not an object; check records")
	}
	b.parent.open(record)
	lists, err := b.parent.takeLists()
	if err != nil {
		return b.parent.reject(raw, err.Error())
	}
	row := b.parent.row()
	for i, elements := range lists {
		row.Exploded = append(row.Exploded, b.explode(b.children[i], elements))
	}
	return row
}

func (b *builder) explode(child *table, elements []document.Value) *sluicev1.Rows {
	rows := make([]*sluicev1.Row, len(elements))
	for position, element := range elements {
		child.open(element)
		rows[position] = b.count(child.row(), position)
	}
	return &sluicev1.Rows{Rows: rows}
}
