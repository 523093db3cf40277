package shape

import (
	"crypto/sha256"

	"maps"
	"slices"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/proto/sluicev1"
)

// positionSize is the length of a record's place in its file.
const positionSize = 16

// addRemarked adds a record with what its source has said about it.
func (b *builder) addRemarked(record document.Value, position int, remarks *sluicev1.Remarks) *sluicev1.Row {
	if reason, rejected := remarks.GetRejects()[int32(position)]; rejected {
		row := b.count(b.parent.reject([]byte(record.Text()), reason), position)
		sum := sha256.Sum256(append([]byte(reason), row.GetText()...)) // equal lines in two places are two rejects
		row.Hash, b.rows = sum[:], append(b.rows, row)
		return row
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
			f.Type, f.KeyPlace = remarks.GetTypes()[f.GetPath()[0]], keyPlace(f.GetPath()[0], remarks)
		}
	}
	return batch
}

func keyPlace(key string, remarks *sluicev1.Remarks) int32 {
	return int32(slices.Index(remarks.GetKey(), key) + 1)
}

// inherit passes on the same about the field that a declared column takes. Its
// type holds only while no step changes the sort of its values.
func (c *declared) inherit(settings *sluicev1.Column, remarks *sluicev1.Remarks) {
	key, best := "", noMatch
	for _, name := range slices.Sorted(maps.Keys(remarks.GetTypes())) {
		if fit := namesOf([]string{name}).match(c); fit > best {
			key, best = name, fit
		}
	}
	if best != noMatch && (c.byName() || slices.Contains(c.from, key)) {
		c.keyPlace = keyPlace(key, remarks)
	}
	if len(c.from) == 1 {
		key = c.from[0]
	} else if !c.byName() {
		return
	}
	if settings.GetReplace() == nil && len(settings.GetMap()) == 0 && settings.GetDivide()+settings.GetFormat() == "" {
		c.sourceType = remarks.GetTypes()[key]
	}
}
