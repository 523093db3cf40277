package write

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/table"
)

// PostgreSQL's binary formats for a COPY row and for an array both hold each
// value after its length. So a row is encoded once, as such cells, and serves both.

const (
	lengthSize = 4
	nullLength = math.MaxUint32
)

var (
	be    = binary.BigEndian
	types = pgtype.NewMap()
	epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

func appendNull(dst []byte) []byte { return be.AppendUint32(dst, nullLength) }

func appendBytes(dst, value []byte) []byte {
	return append(be.AppendUint32(dst, uint32(len(value))), value...)
}

func appendInt4(dst []byte, n int32) []byte {
	return be.AppendUint32(be.AppendUint32(dst, 4), uint32(n))
}

func appendBool(dst []byte, b bool) []byte {
	if dst = be.AppendUint32(dst, 1); b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendTimestamp(dst []byte, at time.Time) []byte {
	return be.AppendUint64(be.AppendUint32(dst, 8), uint64(at.UnixMicro()-epoch))
}

func readBool(wire []byte) bool { return len(wire) == 1 && wire[0] == 1 }

func readTimestamp(wire []byte) time.Time {
	if wire == nil {
		return time.Time{}
	}
	return time.UnixMicro(int64(be.Uint64(wire)) + epoch)
}

// cells yields each value of an encoded row, nil for NULL.
func cells(row []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i := 0; len(row) > 0; i++ {
			var value []byte
			if size := be.Uint32(row); size != nullLength {
				value = row[lengthSize : lengthSize+size]
			}
			if !yield(i, value) {
				return
			}
			row = row[lengthSize+len(value):]
		}
	}
}

// newArray starts an array that count cells must be appended to.
func newArray(element uint32, count int) []byte {
	const dimensions, mayHaveNulls, firstIndex = 1, 1, 1
	array := make([]byte, 0, 20+16*count)
	for _, n := range [...]uint32{dimensions, mayHaveNulls, element, uint32(count), firstIndex} {
		array = be.AppendUint32(array, n)
	}
	return array
}

// input is some sightings as a statement's parameters: an array for each column.
type input struct {
	sightings []*sighting
	arrays    [][]byte
	wires     []string // each array's element type
	casts     []string // and the type that it stands for
}

// newInput takes the cells of the first slots from part of each sighting.
func newInput(slots []table.Slot, sightings []*sighting, part func(*sighting) []byte) *input {
	in := &input{sightings: sightings}
	for _, slot := range slots {
		in.addArray(slot.Type.Wire(), slot.SQL)
	}
	for _, g := range sightings {
		for i, value := range cells(part(g)) {
			if value == nil {
				in.arrays[i] = appendNull(in.arrays[i])
			} else {
				in.arrays[i] = appendBytes(in.arrays[i], value)
			}
		}
	}
	return in
}

func (in *input) addArray(wire uint32, cast string) {
	element, _ := types.TypeForOID(wire)
	in.arrays = append(in.arrays, newArray(wire, len(in.sightings)))
	in.wires, in.casts = append(in.wires, element.Name), append(in.casts, cmp.Or(cast, element.Name))
}

// with returns the input with one more column.
func (in input) with(wire uint32, appendCell func([]byte, *sighting) []byte) *input {
	in.arrays, in.wires, in.casts = slices.Clip(in.arrays), slices.Clip(in.wires), slices.Clip(in.casts)
	in.addArray(wire, "")
	last := &in.arrays[len(in.arrays)-1]
	for _, g := range in.sightings {
		*last = appendCell(*last, g)
	}
	return &in
}

// String returns the input as the relation u. Its columns are c0, c1 and so on, and n numbers its rows from 1.
func (in *input) String() string {
	return fmt.Sprintf("(select %s, n from unnest(%s) with ordinality u (%s, n)) u",
		table.Join(in.casts, ", ", func(i int, cast string) string { return fmt.Sprintf("c%d::%s c%[1]d", i, cast) }),
		table.Join(in.wires, ", ", func(i int, wire string) string { return fmt.Sprintf("$%d::%s[]", i+1, wire) }),
		table.Join(in.wires, ", ", func(i int, _ string) string { return fmt.Sprint("c", i) }))
}

// columns returns the input as a select list, which the server need not store on the way.
func (in *input) columns() string {
	return table.Join(in.wires, ", ", func(i int, wire string) string { return fmt.Sprintf("unnest($%d::%s[])::%s", i+1, wire, in.casts[i]) })
}

// sighting returns the one whose n a statement has returned.
func (in *input) sighting(n []byte) *sighting { return in.sightings[be.Uint64(n)-1] }

// statement is SQL over an input. Unless they are nil, each is called with
// every row of its result, and done with the number of rows that it wrote.
type statement struct {
	sql  string
	in   *input
	each func(row [][]byte)
	done func(rows int64)
}

// execute runs statements in one round trip. None is prepared, so each is
// planned for the table as it is now.
func execute(ctx context.Context, conn *pgconn.PgConn, statements ...statement) error {
	if len(statements) == 0 {
		return nil
	}
	allBinary := []int16{pgtype.BinaryFormatCode}
	batch := &pgconn.Batch{}
	for _, s := range statements {
		batch.ExecParams(s.sql, s.in.arrays, nil, allBinary, allBinary)
	}
	results := conn.ExecBatch(ctx, batch)
	for i := 0; results.NextResult(); i++ {
		rows := results.ResultReader()
		for rows.NextRow() {
			statements[i].each(rows.Values())
		}
		tag, _ := rows.Close() // the error is also that of results
		if done := statements[i].done; done != nil {
			done(tag.RowsAffected())
		}
	}
	return results.Close()
}
