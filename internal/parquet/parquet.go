// Package parquet streams the rows of a PostgreSQL query into a Parquet file,
// and back into a table. No value is rounded, and memory does not grow with the rows.
//
//	boolean, smallint, integer, bigint   the same
//	real, double precision               FLOAT, DOUBLE
//	numeric                              DECIMAL; STRING if a value needs over 38 digits, or is NaN or infinite
//	date, time, timestamp, timestamptz   DATE, TIME and TIMESTAMP in microseconds
//	uuid, bytea, json, jsonb             UUID, BYTE_ARRAY, JSON
//	any other, arrays included           STRING, as PostgreSQL prints it
package parquet

import (
	"encoding/binary"
	"hash/crc32"

	pq "github.com/parquet-go/parquet-go"
)

// Column is a column of a file.
type Column struct {
	Name string `json:"name"`
	// Type is the PostgreSQL type that it came from, as a cast would spell it.
	Type string `json:"type"`
	// Trimmed reports that no decimal had a zero at the end of its fraction.
	Trimmed bool `json:"trimmed,omitempty"`
}

// columnsKey names the file's Columns in its metadata.
const columnsKey = "sluice.columns"

// Summary tells whether two passes saw the same values in the same order.
type Summary struct {
	Rows     int64
	Checksum uint32
}

// tally is a Summary in the making.
type tally struct {
	Summary
	scratch []byte
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// add counts a row, and returns about how many bytes it has.
func (t *tally) add(row pq.Row) int {
	t.scratch = t.scratch[:0]
	for _, v := range row {
		start := len(t.scratch)
		if !v.IsNull() {
			t.scratch = append(v.AppendBytes(t.scratch), 1)
		}
		t.scratch = binary.AppendUvarint(t.scratch, uint64(len(t.scratch)-start))
	}
	t.Rows++
	t.Checksum = crc32.Update(t.Checksum, castagnoli, t.scratch)
	return len(t.scratch)
}
