// Package golden compares the rows that a saved page gives with those that a
// file expects. It needs no source, queue or database.
package golden

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/files"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/internal/timefmt"
	"github.com/sluice/sluice/proto/sluicev1"
)

// maxFileSize is that of a response.
const maxFileSize = 128 << 20

// Row is what one record becomes. Beside its columns it has "$TABLE" for the
// lines of each explode. A record that would not load has only "$rejected".
type Row []Cell

// Cell is a value of a Row.
type Cell struct {
	Name string
	JSON json.RawMessage
	// Lines is not nil for an explode.
	Lines []Row
	// zone is set for a time, which is the same however it is spelled.
	zone *time.Location
}

// Rows returns one for each record of a test's page, as a new table would hold it.
func Rows(ctx context.Context, task *pipeline.Task, test pipeline.Test) ([]Row, error) {
	pages, err := readPages(ctx, task, test)
	if err != nil {
		return nil, err
	}
	rows := []Row{}
	for _, page := range pages {
		for _, batch := range shape.Batches(page) {
			if batch.GetError() != "" {
				return nil, fmt.Errorf("%s: %s", test.Page, batch.GetError())
			}
			more, err := rowsOf(ctx, batch)
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
	}
	return rows, nil
}

var globSyntax = regexp.MustCompile(`[][*?{}\\]`)

// readPages takes a file of the task's own kind for a task that reads files, and else a body.
func readPages(ctx context.Context, task *pipeline.Task, test pipeline.Test) (pages []*sluicev1.Page, err error) {
	body, err := readFile(test.Page)
	origin := &sluicev1.Origin{Values: test.Values}
	if err != nil || task.Kind != pipeline.KindFiles {
		return []*sluicev1.Page{{Task: task.Settings, Body: body, Origin: origin}}, err
	}
	one, settings := *task, *task.Files
	one.Files, settings.Settle = &settings, new(time.Duration(0))
	settings.Dir, settings.Globs = filepath.Dir(test.Page), []string{globSyntax.ReplaceAllString(filepath.Base(test.Page), `\$0`)}
	from := files.New(&one)
	segment, err := from.Sample(ctx, source.Segment{Now: time.Now()})
	if err != nil {
		return nil, err
	}
	_, err = from.Read(ctx, segment, source.Sink{
		Stamp: func(context.Context) (time.Time, error) { return segment.Now, nil },
		Publish: func(_ context.Context, page source.Page) error {
			pages = append(pages, &sluicev1.Page{Task: task.Settings, Body: bytes.Clone(page.Body), Remarks: proto.CloneOf(page.Remarks), Origin: origin})
			return nil
		},
	})
	return pages, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err == nil && len(content) > maxFileSize {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileSize>>20)
	}
	return content, err
}

func rowsOf(ctx context.Context, batch *sluicev1.Batch) ([]Row, error) {
	forecast, err := table.Foresee(ctx, nil, batch)
	if err != nil {
		return nil, err
	}
	rows, loaded := make([]Row, len(batch.GetRows())), make([]bool, len(batch.GetRows()))
	for i, row := range batch.GetRows() {
		rehearsal := forecast.Rehearse(row)
		if rehearsal.Rejection == "" && !forecast.Keyed {
			rehearsal.Rejection = "it has no " + strings.Join(forecast.Key, ", ")
		}
		rows[i], loaded[i] = rowOf(forecast, rehearsal), rehearsal.Rejection == ""
	}
	for e, explode := range batch.GetTask().GetShape().GetExplodes() {
		lines, err := rowsOf(ctx, linesOf(batch, e))
		if err != nil {
			return nil, err
		}
		for i, row := range batch.GetRows() {
			if e < len(row.GetExploded()) {
				n := len(row.GetExploded()[e].GetRows())
				if loaded[i] {
					rows[i] = append(rows[i], Cell{Name: "$" + explode.GetTable(), Lines: lines[:n:n]})
				}
				lines = lines[n:]
			}
		}
	}
	return rows, nil
}

// linesOf returns the elements of one explode as a batch of their own.
func linesOf(batch *sluicev1.Batch, explode int) *sluicev1.Batch {
	lines := &sluicev1.Batch{Fields: batch.GetExplodedFields()[explode].GetFields(), Task: &sluicev1.Task{
		Timezone: batch.GetTask().GetTimezone(),
		Shape:    &sluicev1.Shape{Columns: batch.GetTask().GetShape().GetExplodes()[explode].GetColumns()},
		Target:   &sluicev1.Target{Keying: sluicev1.Target_KEYING_CONTENT, Metadata: []string{table.ContentHash}},
	}}
	for _, row := range batch.GetRows() {
		if explode < len(row.GetExploded()) {
			lines.Rows = append(lines.Rows, row.GetExploded()[explode].GetRows()...)
		}
	}
	return lines
}

func rowOf(forecast *table.Forecast, rehearsal table.Rehearsal) Row {
	if rehearsal.Rejection != "" {
		return Row{{Name: "$rejected", JSON: quote(rehearsal.Rejection)}}
	}
	row := Row{}
	for i, slot := range forecast.Slots {
		if !slot.Metadata {
			row = append(row, cellOf(slot, rehearsal.Texts[i]))
		}
	}
	return row
}

func cellOf(slot table.Slot, text *string) Cell {
	c := Cell{Name: slot.Name, JSON: json.RawMessage("null")}
	switch {
	case text == nil:
	case slot.Type.OID == pgtype.TimestamptzOID:
		c.JSON, c.zone = quote(*text), slot.Reading.Zone
		if at, err := timefmt.ReadISO([]byte(*text), c.zone); err == nil {
			c.JSON = quote(at.In(c.zone).Format(time.RFC3339Nano))
		}
	case bare(slot.Type) && json.Valid([]byte(*text)):
		c.JSON = json.RawMessage(*text)
	default:
		c.JSON = quote(*text)
	}
	return c
}

// bare reports whether JSON has a type of its own for a column's values.
func bare(t column.Type) bool {
	switch t.OID {
	case pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return true
	}
	return t.IsJSON()
}

func quote(text string) json.RawMessage {
	quoted, _ := screen.JSON(text, "") // every string has a JSON form
	return json.RawMessage(quoted)
}

// MarshalJSON keeps the order of the columns.
func (r Row) MarshalJSON() ([]byte, error) {
	members := make([]string, len(r))
	for i, c := range r {
		value := string(c.JSON)
		if c.Lines != nil {
			var err error
			if value, err = screen.JSON(c.Lines, ""); err != nil {
				return nil, err
			}
		}
		members[i] = string(quote(c.Name)) + ":" + value
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Write makes rows those that a test expects.
func Write(test pipeline.Test, rows []Row) error {
	if filepath.Clean(test.Rows) == filepath.Clean(test.Page) {
		return errors.New("rows is the page's own file. Name another")
	}
	text, err := screen.JSON(rows, "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(test.Rows), 0o777)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(test.Rows, []byte(text+"\n"), 0o666)
}
