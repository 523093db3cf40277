package queue

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// The numbers of the fields that hold nearly all of a message's bytes.
const (
	pageBody  = 5
	batchRows = 8

	rowPosition       = 1
	rowHash           = 2
	rowText           = 3
	rowPayloadSize    = 4
	rowCells          = 5
	rowQuotes         = 9
	rowSourcePosition = 15
)

// unmarshal is proto.Unmarshal, except that a page's body and a batch's rows
// point into data. Copying them costs four allocations a row.
func unmarshal(data []byte, message proto.Message) error {
	switch m := message.(type) {
	case *sluicev1.Page:
		bodies, err := unmarshalAround(data, pageBody, m)
		for _, body := range bodies {
			m.Body = body
		}
		return err
	case *sluicev1.Batch:
		encoded, err := unmarshalAround(data, batchRows, m)
		rows := make([]sluicev1.Row, len(encoded))
		m.Rows = make([]*sluicev1.Row, len(encoded))
		for i := 0; i < len(rows) && err == nil; i++ {
			m.Rows[i], err = &rows[i], unmarshalRow(encoded[i], &rows[i])
		}
		return err
	default:
		return proto.Unmarshal(data, message)
	}
}

// unmarshalAround fills in all but one field, and returns the values of that.
func unmarshalAround(data []byte, field protowire.Number, message proto.Message) (values [][]byte, err error) {
	var others []byte
	for len(data) > 0 {
		number, wire, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if number == field && wire == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			value, _ := consumeBytes(data[tag:])
			values = append(values, value)
		} else {
			others = append(others, data[:size]...)
		}
		data = data[size:]
	}
	return values, proto.Unmarshal(others, message)
}

// unmarshalRow leaves the fields from the first uncommon one to the library.
func unmarshalRow(data []byte, row *sluicev1.Row) error {
	for len(data) > 0 {
		number, wire, tag := protowire.ConsumeTag(data)
		var size int
		switch rest := data[max(tag, 0):]; {
		case wire == protowire.VarintType && number == rowPosition:
			row.Position, size = consumeVarint[int32](rest)
		case wire == protowire.VarintType && number == rowPayloadSize:
			row.PayloadSize, size = consumeVarint[uint32](rest)
		case wire == protowire.VarintType && number == rowQuotes:
			row.Quotes, size = consumeVarint[uint32](rest)
		case wire == protowire.BytesType && number == rowHash:
			row.Hash, size = consumeBytes(rest)
		case wire == protowire.BytesType && number == rowText:
			row.Text, size = consumeBytes(rest)
		case wire == protowire.BytesType && number == rowCells:
			row.Cells, size = consumeBytes(rest)
		case wire == protowire.BytesType && number == rowSourcePosition:
			row.SourcePosition, size = consumeBytes(rest)
		default:
			return proto.UnmarshalOptions{Merge: true}.Unmarshal(data, row)
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		data = data[tag+size:]
	}
	return nil
}

// consumeBytes returns a value that cannot be appended to in place.
func consumeBytes(data []byte) ([]byte, int) {
	value, size := protowire.ConsumeBytes(data)
	return value[:len(value):len(value)], size
}

func consumeVarint[T int32 | uint32](data []byte) (T, int) {
	value, size := protowire.ConsumeVarint(data)
	return T(value), size
}
