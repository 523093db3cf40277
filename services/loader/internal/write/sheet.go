package write

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// sheet is a batch's rows laid out against one table.
type sheet struct {
	table *table.Table
	*table.Layout
	batch     *sluicev1.Batch
	rows      []*sluicev1.Row
	all       []*sighting // by row, except in a child
	fetchedAt time.Time
	refused   table.Refused
	warnings  []string
	witness   store.Witness

	// children hold the lines of each explode. In a child, parents has the index of each row's parent.
	children []*sheet
	child    bool
	parents  []int

	values  table.Values // of the row in hand
	scratch []byte
}

// need is a change that a table must undergo before a batch can be laid out.
type need struct {
	table  *table.Table
	change table.Change
}

// newSheet returns either a sheet or a need. refused is by table.
func newSheet(t *table.Table, batch *sluicev1.Batch, refused map[string]table.Refused) (*sheet, *need, error) {
	s := &sheet{table: t, batch: batch, rows: batch.GetRows()}
	if need, err := s.layOut(batch.GetFields(), refused); need != nil || err != nil {
		return nil, need, err
	}
	if batch.GetMode() == sluicev1.Mode_MODE_PAYLOAD || len(batch.GetExplodedFields()) != len(t.Children) {
		return s, nil, nil
	}
	for i, t := range t.Children {
		child := &sheet{table: t, batch: batch, child: true}
		if need, err := child.layOut(child.takeLines(s, i), refused); need != nil || err != nil {
			return nil, need, err
		}
		s.children, s.warnings = append(s.children, child), append(s.warnings, child.warnings...)
	}
	return s, nil, nil
}

func (s *sheet) layOut(fields []*sluicev1.Field, refused map[string]table.Refused) (*need, error) {
	s.fetchedAt, s.refused = time.UnixMicro(s.batch.GetOrigin().GetFetchedAt()), refused[s.table.Ident()]
	change, err := s.table.Needs(fields, s.rows, s.refused)
	if err != nil {
		return nil, err
	}
	if !change.Empty() {
		return &need{s.table, change}, nil
	}
	for what, why := range s.refused {
		s.warnf("could not change the table %s for %s: %s. Mend that, then replay the task", s.table, what, why)
	}
	if len(change.Overflow) > 0 {
		s.warnf("the table %s has no room for more columns, so further fields are only in payload", s.table)
	}
	if s.table.Exists && !s.table.Indexed {
		s.warnf("the table %s has no index on its key (%s), so loading slows as it grows", s.table, strings.Join(s.table.KeyNames(), ", "))
	}
	if s.Layout, err = s.table.Layout(fields, s.refused); err != nil {
		return nil, err
	}
	if change := s.table.NeedsPartitions(s.Layout, s.rows, s.fetchedAt, s.refused); !change.Empty() {
		return &need{s.table, change}, nil
	}
	return nil, nil
}

func (s *sheet) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// takeLines makes a child's rows from the elements of one explode, giving each
// its parent's key and its own place, and returns their fields. A line's
// version is its parent's.
func (s *sheet) takeLines(parent *sheet, explode int) []*sluicev1.Field {
	fields := slices.Clone(parent.batch.GetExplodedFields()[explode].GetFields())
	first, key := len(fields), make([]cell.Value, len(parent.table.Key)+1)
	for _, name := range s.table.Task.GetTarget().GetKey() {
		fields = append(fields, &sluicev1.Field{Column: name})
	}
	for i, row := range parent.rows {
		if explode >= len(row.GetExploded()) {
			continue
		}
		parent.gather(row)
		copy(key, parent.values.Cells)
		for _, element := range row.GetExploded()[explode].GetRows() {
			key[len(key)-1] = cell.Value{Kind: cell.Number, Text: strconv.AppendInt(nil, int64(element.GetPosition()), 10)}
			line := &sluicev1.Row{Position: row.GetPosition(), Hash: element.GetHash(), PayloadSize: element.GetPayloadSize(),
				Text: slices.Clip(element.GetText()), Reject: element.GetReject()}
			cells := cell.Of(element)
			for k, value := range key {
				if value.Kind != cell.Null {
					cells.Add(first+k, value.Kind, len(line.Text), len(value.Text))
					line.Text = append(line.Text, value.Text...)
				}
			}
			line.Cells = cells.Encoded
			s.rows, s.parents = append(s.rows, line), append(s.parents, i)
		}
	}
	return fields
}

// slot returns the index of the slot of a metadata column, or -1.
func (s *sheet) slot(name string) int {
	return slices.IndexFunc(s.Slots, func(slot table.Slot) bool { return slot.Metadata && slot.Name == name })
}

func (s *sheet) has(name string) bool { return s.slot(name) >= 0 }
