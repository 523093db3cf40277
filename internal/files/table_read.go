package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

// tableReader turns a saved table into records.
type tableReader struct {
	*Source
	text *content
	out  *pager
	// at is nil unless the task has key: position.
	at *position
	// unfinished reports that a program has the file open for writing.
	unfinished bool
	outcome    source.Outcome
}

func (s *Source) readTable(ctx context.Context, f file, planned tableMemo, out *pager) (source.Outcome, error) {
	c, err := s.open(f)
	if err != nil {
		return source.Outcome{}, explainCut(err)
	}
	defer c.close()
	if out.intact, err = staysAs(ctx, c, planned); err != nil {
		return source.Outcome{}, err
	}
	r := &tableReader{Source: s, text: c, out: out, unfinished: hasWriter(c.file)}
	if s.task.Settings.GetTarget().GetKeying() == sluicev1.Target_KEYING_POSITION {
		id := sha256.Sum256([]byte(f.name))
		r.at = (*position)(id[:])
	}
	if err = r.read(ctx, cmp.Or(s.Format, formatOf(f.name))); err == nil {
		err = out.flush(ctx)
	}
	switch changed := out.intact(); {
	case changed != nil:
		return r.outcome, changed
	case r.unfinished && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		r.doubt("is still open in the program that writes it")
		return r.outcome, nil
	case err == nil:
		r.outcome.Reached = source.Memos{f.memo(): encode(loaded{planned.Serial, s.task.Fingerprint})}
	}
	return r.outcome, explainCut(err)
}

// staysAs returns a check that an open file is still the version that was planned.
func staysAs(ctx context.Context, c *content, planned tableMemo) (func() error, error) {
	opened, err := statOf(c.file)
	if err == nil && opened != planned.Stat { // as it is in another fetcher's copy of the folder
		var now tableMemo
		if now, err = versionOf(ctx, c.file); err == nil && (now.Stat != opened || now.Sum != planned.Sum) {
			err = errChanged
		}
	}
	return func() error {
		// Renaming or removing an open file moves its Changed, and harms no read.
		if now, err := statOf(c.file); err != nil || now.Size != opened.Size || now.Modified != opened.Modified {
			return cmp.Or(err, errChanged)
		}
		return nil
	}, err
}

var formats = map[string]pipeline.Format{
	".csv": pipeline.FormatCSV, ".tsv": pipeline.FormatCSV, ".tab": pipeline.FormatCSV, ".psv": pipeline.FormatCSV,
	".jsonl": pipeline.FormatJSONL, ".ndjson": pipeline.FormatJSONL, ".json": pipeline.FormatJSON,
}

func formatOf(name string) pipeline.Format {
	return formats[path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))]
}

func (r *tableReader) read(ctx context.Context, format pipeline.Format) error {
	if _, err := r.text.Peek(1); errors.Is(err, io.EOF) {
		r.doubt("is empty")
		return nil
	}
	switch {
	case format == pipeline.FormatCSV:
		return r.readCSV(ctx)
	case format == pipeline.FormatJSONL && !r.text.begins("["):
		return r.readJSONLines(ctx)
	case format != "":
		return r.readJSON(ctx)
	default:
		return errors.New("its extension does not say what it holds. Set format to csv, jsonl, json or lines, or leave it out of files")
	}
}

// doubt notes why the file may not be whole, which keeps the run from sweeping.
func (r *tableReader) doubt(predicate string) {
	r.outcome.Partial = r.out.file + " " + predicate
	r.outcome.Warnings = append(r.outcome.Warnings, r.outcome.Partial)
}

// position is that of the next record: eight bytes for the file's name, and eight for its index.
func (r *tableReader) position() *position {
	if r.at != nil {
		binary.BigEndian.PutUint64(r.at[8:], uint64(r.out.index))
	}
	return r.at
}

func (r *tableReader) add(ctx context.Context, record []byte) error {
	return r.out.add(ctx, record, r.position())
}

// reject takes a line that is no record. If it has no end either, the file looks cut off.
func (r *tableReader) reject(ctx context.Context, text []byte, line int64, ended bool, reason string) error {
	if !ended {
		r.doubt("ends in the middle of a record")
	}
	return r.out.reject(ctx, text, r.position(), line, reason)
}

func notUTF8(what string, number int64) error {
	return fmt.Errorf("%s %d is not UTF-8. Set encoding to the one that the file has, such as gbk, windows-1252 or utf-16le", what, number)
}

func explainCut(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut off. If it is still being written, run again later; if not, get a whole copy")
	}
	return err
}
