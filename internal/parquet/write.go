package parquet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	pq "github.com/parquet-go/parquet-go"
)

const (
	// groupBytes is the size of a row group before compression. One is in memory at a time.
	groupBytes = 64 << 20
	pageBytes  = 64 << 10
)

// Query is the rows to write.
type Query struct {
	// SQL is a select. If it has numeric columns it runs
	// twice, first to measure them, so let the transaction be repeatable read.
	SQL string
	// Params are its parameters, as text.
	Params [][]byte
	// Verbatim stores a numeric column as STRING where a DECIMAL could not tell its 1.50 from its 1.5.
	Verbatim bool
}

// Write writes a query's rows to w as one file. If w fails, tx's connection is closed.
func Write(ctx context.Context, tx pgx.Tx, w io.Writer, query Query) (Summary, error) {
	l, err := describe(ctx, tx, query)
	if err != nil {
		return Summary{}, err
	}
	columns, err := json.Marshal(l.columns)
	if err != nil {
		return Summary{}, err
	}
	file := &writer{layout: l, Writer: pq.NewWriter(w, pq.NewSchema("rows", l), pq.Compression(&pq.Zstd), pq.PageBufferSize(pageBytes),
		pq.DefaultEncoding(&pq.Plain), pq.DataPageVersion(1), pq.DataPageStatistics(false), pq.KeyValueMetadata(columnsKey, string(columns)))}

	formats := make([]int16, len(l.codecs))
	for i, c := range l.codecs {
		formats[i] = c.format
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	result := tx.Conn().PgConn().ExecParams(ctx, query.SQL, query.Params, nil, nil, formats)
	for result.NextRow() {
		if err := file.add(result.Values()); err != nil {
			abandon() // or Close would read all the rest
			_, _ = result.Close()
			return Summary{}, err
		}
	}
	if _, err := result.Close(); err != nil {
		return Summary{}, err
	}
	return file.seen.Summary, file.Close()
}

// layout is a file's schema. A plain group would sort its columns by name.
type layout struct {
	pq.Group
	columns []Column
	codecs  []codec
}

func (l *layout) Fields() []pq.Field {
	fields := make([]pq.Field, len(l.columns))
	for i, c := range l.columns {
		fields[i] = pq.Group{c.Name: l.Group[c.Name]}.Fields()[0]
	}
	return fields
}

func describe(ctx context.Context, tx pgx.Tx, query Query) (*layout, error) {
	statement, err := tx.Conn().PgConn().Prepare(ctx, "", query.SQL, nil)
	if err != nil {
		return nil, err
	}
	if len(statement.Fields) == 0 {
		return nil, errors.New("the query returns no columns")
	}
	spreads, err := survey(ctx, tx, query, statement.Fields)
	if err != nil {
		return nil, err
	}
	l := &layout{Group: pq.Group{}, columns: make([]Column, len(statement.Fields))}
	batch := &pgx.Batch{}
	// Printed so, a value means the same to every server.
	batch.Queue(`select set_config('datestyle', 'ISO', true), set_config('intervalstyle', 'postgres', true), set_config('extra_float_digits', '1', true)`)
	for i, f := range statement.Fields {
		if l.Group[f.Name] != nil {
			return nil, fmt.Errorf("two columns are named %s. Give one another name", f.Name)
		}
		column := &l.columns[i]
		c, native := codecs[f.DataTypeOID]
		if s := spreads[i]; s != nil {
			c, column.Trimmed = s.codec(f.TypeModifier, query.Verbatim)
		} else if !native {
			c = textCodec(pq.String())
		}
		column.Name, l.Group[f.Name], l.codecs = f.Name, pq.Optional(c.node), append(l.codecs, c)
		batch.Queue(`select format_type($1, $2)`, f.DataTypeOID, f.TypeModifier).QueryRow(func(row pgx.Row) error { return row.Scan(&column.Type) })
	}
	return l, tx.SendBatch(ctx, batch).Close()
}

type writer struct {
	*pq.Writer
	layout  *layout
	seen    tally
	row     [1]pq.Row
	grouped int // bytes in the open row group
}

func (w *writer) add(values [][]byte) error {
	row := w.row[0][:0]
	for i, raw := range values {
		if raw == nil {
			row = append(row, pq.NullValue().Level(0, 0, i))
			continue
		}
		v, err := w.layout.codecs[i].encode(raw)
		if err != nil {
			return fmt.Errorf("column %s: %w", w.layout.columns[i].Name, err)
		}
		row = append(row, v.Level(0, 1, i))
	}
	w.row[0] = row
	if _, err := w.WriteRows(w.row[:]); err != nil {
		return err
	}
	if w.grouped += w.seen.add(row); w.grouped < groupBytes {
		return nil
	}
	w.grouped = 0
	return w.Flush()
}
