package write

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// appendCell appends a value after its length, or NULL if there is an error.
func appendCell(dst []byte, slot *table.Slot, value cell.Value) ([]byte, error) {
	if dst = appendNull(dst); value.Kind == cell.Null {
		return dst, column.ErrNull
	}
	start := len(dst)
	dst, usual := slot.Type.AppendUsual(dst, value.Text)
	if !usual {
		var err error
		if dst, err = slot.Type.Append(dst, value, slot.Reading); err != nil {
			return dst, err
		}
	}
	be.PutUint32(dst[start-lengthSize:], uint32(len(dst)-start))
	return dst, nil
}

// encoder turns sightings into tuples.
type encoder struct {
	*sheet
	// trusting sends payloads unchecked. The server refuses the rare one that holds a number too large for jsonb.
	trusting bool
	// constants are the cells that the whole batch shares, by slot.
	constants [][]byte
	sorter    column.Sorter
}

func (s *sheet) encoder(trusting bool) *encoder {
	e := &encoder{sheet: s, trusting: trusting, constants: make([][]byte, len(s.Slots))}
	origin := s.batch.GetOrigin()
	texts := map[string]string{table.SourceEndpoint: origin.GetEndpoint(), table.SourceFile: origin.GetFile(), table.LotName: origin.GetLot()}
	for i := range s.Slots {
		slot := &s.Slots[i]
		if text, ok := texts[slot.Name]; ok && slot.Metadata {
			e.constants[i], _ = appendCell(nil, slot, cell.Value{Kind: cell.String, Text: []byte(store.Text(text))})
		} else if slot.Name == table.FetchedAt {
			e.constants[i] = appendNull(nil)
			if wire, err := slot.Type.AppendTime(nil, s.fetchedAt, s.table.Zone); err == nil {
				e.constants[i] = appendBytes(nil, wire)
			}
		}
	}
	return e
}

// appendTuple appends a sighting's cells to dst, and sets its tuple and misfits.
func (e *encoder) appendTuple(dst []byte, g *sighting) []byte {
	start := len(dst)
	dst, g.misfits = append(dst, g.key...), nil
	e.gather(g.row)
	for i := len(e.table.Key); i < len(e.Slots); i++ {
		slot, value := &e.Slots[i], e.values.Cells[i]
		if slot.Metadata {
			if e.constants[i] != nil {
				dst = append(dst, e.constants[i]...)
				continue
			}
			if value = e.metadata(slot.Name, g); value.Kind == cell.Object && e.trusting && slot.Type.OID == pgtype.JSONBOID {
				dst = e.sorter.Append(be.AppendUint32(dst, uint32(1+len(value.Text))), value.Text)
				continue
			}
		}
		if g.refusals != nil && g.refusals[i] != "" {
			dst = appendNull(dst)
			e.misfit(g, slot.Name, value, g.refusals[i])
			continue
		}
		var err error
		if dst, err = appendCell(dst, slot, value); err != nil && !errors.Is(err, column.ErrNull) {
			e.misfit(g, slot.Name, value, "the column "+misfit(slot, value, err))
		}
	}
	if len(e.Homeless) > 0 {
		for field, value := range cell.All(g.row) {
			if name, ok := e.Homeless[field]; ok {
				e.misfit(g, name, value, "its column could not be added: "+e.refused[name])
			}
		}
	}
	g.tuple = dst[start:]
	return dst
}

// metadata returns a value that lasts until the next call.
func (e *encoder) metadata(name string, g *sighting) cell.Value {
	kind := cell.Number
	switch name {
	case table.Payload:
		return cell.Value{Kind: cell.Object, Text: cell.Payload(g.row)}
	case table.ContentHash:
		kind, e.scratch = cell.String, hex.AppendEncode(e.scratch[:0], g.row.GetHash())
	case table.RecordIndex:
		e.scratch = strconv.AppendInt(e.scratch[:0], e.batch.GetOrigin().GetFirstIndex()+int64(g.row.GetPosition()), 10)
	case table.SourcePosition:
		if kind, e.scratch = cell.String, hex.AppendEncode(e.scratch[:0], g.row.GetSourcePosition()); len(e.scratch) == 0 {
			kind = cell.Null
		}
	case table.IsDelete:
		if e.scratch = append(e.scratch[:0], '0'); g.deleted() {
			e.scratch[0] = '1'
		}
	default:
		panic(fmt.Sprintf("no value for the metadata column %s", name))
	}
	return cell.Value{Kind: kind, Text: e.scratch}
}

func (e *encoder) misfit(g *sighting, name string, value cell.Value, reason string) {
	g.misfits = append(g.misfits, store.Reject{
		Hash: g.row.GetHash(), Column: name, Key: e.keyText(g), Reason: reason, Content: bytes.Clone(value.Text)})
}
