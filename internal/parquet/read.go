package parquet

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	pq "github.com/parquet-go/parquet-go"
)

// File is a file that Write made.
type File struct {
	Columns []Column

	file   *pq.File
	source *window
	codecs []codec
}

// Open reads a file's footer. After that, r is asked for one row group at a time.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{source: &window{ReaderAt: r, size: size}}
	var err error
	if f.file, err = pq.OpenFile(f.source, size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true)); err != nil {
		return nil, damaged(err)
	}
	columns, _ := f.file.Lookup(columnsKey)
	fields := f.file.Schema().Fields()
	if json.Unmarshal([]byte(columns), &f.Columns) != nil || len(f.Columns) != len(fields) {
		return nil, errors.New("the file was not written by Sluice")
	}
	for i, field := range fields {
		f.codecs = append(f.codecs, codecOf(field.Type(), f.Columns[i]))
	}
	return f, nil
}

// damaged hides err's type, since a file that ends early is no broken connection.
func damaged(err error) error {
	return errors.New("the file cannot be read as Parquet: " + err.Error())
}

func codecOf(stored pq.Type, column Column) codec {
	var precision, scale int
	if _, err := fmt.Sscanf(stored.String(), "DECIMAL(%d,%d)", &precision, &scale); err == nil {
		return decimalCodec(precision, scale, column.Trimmed)
	}
	for _, c := range codecs {
		if c.node.Type().String() == stored.String() {
			return c
		}
	}
	return textCodec(pq.String())
}

// Summary decodes every value. It equals what Write returned if the file is sound.
func (f *File) Summary() (Summary, error) { return f.each(func(pq.Row) error { return nil }) }

// CopyTo adds the rows to a table, given as SQL, that has all the file's
// columns. Values go as text, so a column may have been widened since.
func (f *File) CopyTo(ctx context.Context, tx pgx.Tx, table string) (Summary, error) {
	names := make([]string, len(f.Columns))
	for i, c := range f.Columns {
		names[i] = pgx.Identifier{c.Name}.Sanitize()
	}
	reader, writer := io.Pipe()
	var seen Summary
	written := make(chan error, 1)
	go func() {
		var err error
		seen, err = f.writeText(writer)
		writer.CloseWithError(err)
		written <- err
	}()
	_, err := tx.Conn().PgConn().CopyFrom(ctx, reader, fmt.Sprintf("copy %s (%s) from stdin", table, strings.Join(names, ", ")))
	reader.Close()
	if reading := <-written; reading != nil && !errors.Is(reading, io.ErrClosedPipe) {
		return Summary{}, reading
	}
	return seen, err
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// writeText writes the rows in COPY's text format.
func (f *File) writeText(to io.Writer) (Summary, error) {
	w := bufio.NewWriterSize(to, pageBytes) // which keeps its first error
	var text []byte
	seen, err := f.each(func(row pq.Row) error {
		for i, v := range row {
			if i > 0 {
				_ = w.WriteByte('\t')
			}
			if v.IsNull() {
				_, _ = w.WriteString(`\N`)
				continue
			}
			text = f.codecs[i].text(text[:0], v)
			_, _ = copyEscapes.WriteString(w, string(text))
		}
		return w.WriteByte('\n')
	})
	if err != nil {
		return Summary{}, err
	}
	return seen, w.Flush()
}

func (f *File) each(do func(pq.Row) error) (Summary, error) {
	var seen tally
	for i, group := range f.file.RowGroups() {
		stored := &f.file.Metadata().RowGroups[i]
		if err := f.source.load(stored.FileOffset, stored.TotalCompressedSize); err != nil {
			return Summary{}, damaged(err)
		}
		if err := eachOf(group, &seen, do); err != nil {
			return Summary{}, err
		}
	}
	return seen.Summary, nil
}

func eachOf(group pq.RowGroup, seen *tally, do func(pq.Row) error) error {
	rows := group.Rows()
	defer rows.Close()
	for buffer := make([]pq.Row, 64); ; {
		n, err := rows.ReadRows(buffer)
		for _, row := range buffer[:n] {
			seen.add(row)
			if err := do(row); err != nil {
				return err
			}
		}
		if err == io.EOF { //nolint:errorlint // A wrapped one is a page cut short.
			return nil
		}
		if err != nil {
			return damaged(err)
		}
	}
}

// window keeps a stretch of a file in memory, so that the many small reads of a row group are one.
type window struct {
	io.ReaderAt
	size, start int64
	held        []byte
}

func (w *window) load(start, length int64) error {
	if start < 0 || length < 0 || length > w.size-start {
		return errors.New("a row group lies outside it")
	}
	w.start, w.held = start, append(w.held[:0], make([]byte, length)...)
	_, err := w.ReaderAt.ReadAt(w.held, start)
	return err
}

func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	if from := offset - w.start; from >= 0 && from+int64(len(p)) <= int64(len(w.held)) {
		return copy(p, w.held[from:]), nil
	}
	return w.ReaderAt.ReadAt(p, offset)
}
