package write

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// sighting is one record of a batch on its way to the table.
type sighting struct {
	sheet *sheet
	row   *sluicev1.Row
	// key is the key's columns as they are sent, or nil if it is unreadable.
	key []byte
	// flagged reports that the record says that it is deleted.
	flagged bool
	// rejection is why it cannot load, if so.
	rejection string
	// lines are its rows in each child table.
	lines [][]*sighting

	entry  entry
	stored stored
	action action
	// tuple is all its columns as they are sent, and misfits the values left out of it.
	// In a COPY, the tuple lasts only until the next is encoded.
	tuple   []byte
	misfits []store.Reject
	// refusals are the reasons, by slot, why the server would not take a value.
	refusals map[int]string
	outcome  outcome
}

type outcome uint8

const (
	skipped outcome = iota
	unchanged
	inserted
	updated
)

var boolean = column.Type{OID: pgtype.BoolOID}

// sight reads as much of each row as it takes to find its key, and to know
// whether it can load. The rest is read only if the row is to be written.
func (s *sheet) sight() []*sighting {
	memory, all := make([]sighting, len(s.rows)), make([]*sighting, len(s.rows))
	flag := s.slot(table.IsDelete)
	var keys []byte
	var scratch [8]byte
	for i, row := range s.rows {
		g := &memory[i]
		g.sheet, g.row, g.rejection, all[i] = s, row, row.GetReject(), g
		if g.rejection != "" {
			continue
		}
		s.Glance(row, &s.values)
		s.supplyKey(row)
		if keys, g.key, g.rejection = s.appendKey(keys); g.rejection == "" {
			g.rejection = s.checkRequired()
		}
		if flag >= 0 && s.values.Cells[flag].Kind != cell.Null {
			wire, err := boolean.Append(scratch[:0], s.values.Cells[flag], column.Reading{})
			g.flagged = err == nil && wire[0] == 1
		}
	}
	for c, child := range s.children {
		for i, line := range child.sight() {
			parent := all[child.parents[i]]
			if parent.lines == nil {
				parent.lines = make([][]*sighting, len(s.children))
			}
			parent.lines[c] = append(parent.lines[c], line)
		}
	}
	return all
}

// gather takes a row in hand: its values, and those of its key that it does not carry.
func (s *sheet) gather(row *sluicev1.Row) {
	s.Gather(row, &s.values)
	s.supplyKey(row)
}

func (s *sheet) supplyKey(row *sluicev1.Row) {
	for i, c := range s.table.Key {
		if address := row.GetAddress().GetColumns(); len(address) == len(s.table.Key) {
			s.values.Cells[i] = cell.Value{Kind: cell.String, Text: []byte(address[i])}
		} else if c.Name == table.ContentHash {
			s.values.Cells[i] = cell.Value{Kind: cell.String, Text: hex.AppendEncode(nil, row.GetHash())}
		} else if c.Name == table.SourcePosition && row.GetSourcePosition() != nil {
			s.values.Cells[i] = cell.Value{Kind: cell.String, Text: hex.AppendEncode(nil, row.GetSourcePosition())}
		}
	}
}

// appendKey encodes the key of the row in hand at the end of keys.
func (s *sheet) appendKey(keys []byte) (grown, key []byte, rejection string) {
	if !s.table.Exists {
		return keys, nil, noKey(strings.Join(s.table.KeyNames(), ", "))
	}
	grown = keys
	for i, c := range s.table.Key {
		value := s.values.Cells[i]
		var err error
		switch grown, err = appendCell(grown, &s.Slots[i], value); {
		case errors.Is(err, column.ErrNull) || value.Kind == cell.String && len(value.Text) == 0 && len(s.table.Key) == 1:
			return keys, nil, noKey(c.Name)
		case err != nil:
			return keys, nil, "the key " + c.Name + " " + misfit(&s.Slots[i], value, err)
		}
	}
	return grown, grown[len(keys):], ""
}

func noKey(name string) string {
	return fmt.Sprintf("the record has no key %s. If another field identifies it, name that in key; if none does, set key: content, or key: position for a file", name)
}

func (s *sheet) checkRequired() (rejection string) {
	for i := len(s.table.Key); i < len(s.Slots); i++ {
		slot := &s.Slots[i]
		if !slot.Required {
			continue
		}
		var err error
		if s.scratch, err = slot.Type.Append(s.scratch[:0], s.values.Cells[i], slot.Reading); errors.Is(err, column.ErrNull) {
			return "the required column " + slot.Name + " has no value"
		} else if err != nil {
			return "the required column " + slot.Name + " " + misfit(slot, s.values.Cells[i], err)
		}
	}
	return ""
}

func misfit(slot *table.Slot, value cell.Value, why error) string {
	return fmt.Sprintf("is %s, and %.60q %v", slot.SQL, value.Text, why)
}

// lastOfEachKey returns one sighting for each key: the last that can load, or
// else a rejected one, which still counts as seeing the key. They are sorted
// by key, so that all loaders take their locks in one order.
func lastOfEachKey(all []*sighting) []*sighting {
	keyed := make([]*sighting, 0, len(all))
	for _, g := range all {
		if g.key != nil {
			keyed = append(keyed, g)
		}
	}
	slices.SortFunc(keyed, func(a, b *sighting) int {
		if order := bytes.Compare(a.key, b.key); order != 0 {
			return order
		}
		return cmp.Compare(b.position(), a.position())
	})
	return slices.CompactFunc(keyed, func(a, b *sighting) bool { return bytes.Equal(a.key, b.key) })
}

// position is the second half of the sighting's version, or -1 if it has none because it is rejected.
func (g *sighting) position() int32 {
	if g.rejection != "" {
		return -1
	}
	return g.row.GetPosition()
}

// keyText returns a sighting's key for the user.
func (s *sheet) keyText(g *sighting) string {
	var parts []string
	for i, wire := range cells(g.key) {
		parts = append(parts, s.Slots[i].Type.Format(wire))
	}
	return strings.Join(parts, ", ")
}
