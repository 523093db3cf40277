package shape

import (
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/proto/sluicev1"
)

// positionSize is the length of a record's place in its file.
const positionSize = 16

// addRemarked adds a record with what its source has said about it.
func (b *builder) addRemarked(record document.Value, position int, remarks *sluicev1.Remarks) *sluicev1.Row {
	if reason, rejected := remarks.GetRejects()[int32(position)]; rejected {
		b.rows = append(b.rows, b.count(b.parent.reject([]byte(record.Text()), reason), position))
		return b.rows[len(b.rows)-1]
	}
	row := b.add(record, position)
	if end := (position + 1) * positionSize; end <= len(remarks.GetPositions()) {
		row.SourcePosition = remarks.GetPositions()[end-positionSize : end]
	}
	return row
}

// describe passes on what the source knows of the types of a batch's fields.
func describe(batch *sluicev1.Batch, remarks *sluicev1.Remarks) *sluicev1.Batch {
	for _, f := range batch.GetFields() {
		if f.Textual = remarks.GetTextual(); len(f.GetPath()) == 1 {
			f.Type = remarks.GetTypes()[f.GetPath()[0]]
		}
	}
	return batch
}
