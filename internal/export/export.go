// Package export writes the rows of a dataset's query as a file.
package export

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/parquet"
)

// Format is a kind of file.
type Format string

// The formats. CSV is for spreadsheets, and RawCSV for programs.
const (
	CSV       Format = "csv"
	RawCSV    Format = "raw-csv"
	JSONLines Format = "jsonl"
	XLSX      Format = "xlsx"
	Parquet   Format = "parquet"
)

// Formats are those to offer as downloads, one for each extension.
var Formats = []Format{CSV, XLSX, JSONLines, Parquet}

// ParseFormat fails with dataset.ErrBadQuery.
func ParseFormat(name string) (Format, error) {
	if f := Format(name); f == RawCSV || slices.Contains(Formats, f) {
		return f, nil
	}
	return "", dataset.Errorf(dataset.ErrBadQuery, "there is no format %.40q. Use csv, xlsx, jsonl, parquet or raw-csv", name)
}

// Extension returns the end of a file's name, with its dot.
func (f Format) Extension() string {
	if f == RawCSV {
		return ".csv"
	}
	return "." + string(f)
}

// ContentType returns the format's media type.
func (f Format) ContentType() string {
	switch f {
	case JSONLines:
		return "application/jsonl; charset=utf-8"
	case XLSX:
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	case Parquet:
		return "application/vnd.apache.parquet"
	default:
		return "text/csv; charset=utf-8"
	}
}

// encoder writes one file. It writes nothing before its first row or finish.
type encoder interface {
	row(values [][]byte) error
	finish() error
	// spoil ends what has been written so that no reader takes it for whole.
	spoil()
}

func (f Format) encoder(w io.Writer, d *dataset.Dataset) encoder {
	switch f {
	case JSONLines:
		return newJSONLines(w, d.Columns)
	case XLSX:
		return newWorkbook(w, d.Label, d.Columns)
	default:
		return newCSV(w, d.Columns, f == CSV)
	}
}

// Write writes the query's rows, from one snapshot, and counts them. The table
// is read at w's pace, so w should be a file; see Stream. If Write fails, w has
// either nothing or what is plainly no whole file.
func Write(ctx context.Context, w io.Writer, q *dataset.Query, f Format) (rows int64, err error) {
	if f == Parquet {
		return writeParquet(ctx, w, q)
	}
	e := f.encoder(w, q.Dataset)
	err = q.Each(ctx, func(values [][]byte) error {
		rows++
		return e.row(values)
	})
	if err != nil {
		e.spoil()
		return 0, err
	}
	return rows, e.finish()
}

// writeParquet has nothing to spoil: a file cannot be opened without its footer.
func writeParquet(ctx context.Context, w io.Writer, q *dataset.Query) (rows int64, err error) {
	err = q.Snapshot(ctx, func(ctx context.Context, tx pgx.Tx, s *dataset.Statement) error {
		summary, err := parquet.Write(ctx, tx, w, parquet.Query{SQL: s.SQL, Params: s.Params})
		rows = summary.Rows
		return err
	})
	return rows, err
}
