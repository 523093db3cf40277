package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/document"
)

// lenient lets through what a page may hold: repeated keys, and escaped lone surrogates.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (r *tableReader) readJSONLines(ctx context.Context) error {
	for number := int64(1); ; number++ {
		line, ended, err := r.text.line()
		switch line = bytes.TrimSpace(line); {
		case errors.Is(err, io.EOF), !ended && r.unfinished:
			return nil
		case err != nil:
			return err
		case len(line) == 0:
		case len(line) > maxRecord || !jsontext.Value(line).IsValid(lenient...):
			err = r.reject(ctx, line, number, ended, "the line is not JSON")
		case !utf8.Valid(line):
			return notUTF8("line", number)
		case line[0] != '{':
			err = r.reject(ctx, line, number, true, "the line is not a JSON object")
		case tooDeep(line):
			err = r.reject(ctx, line, number, true, nestedTooDeep)
		default:
			err = r.add(ctx, line)
		}
		if err != nil {
			return err
		}
	}
}

const nestedTooDeep = "the record is nested more than 200 levels deep"

// tooDeep reports whether a valid record would make its whole page unreadable.
func tooDeep(record []byte) bool {
	const surelyFine = 100
	if bytes.Count(record, []byte("{"))+bytes.Count(record, []byte("[")) < surelyFine {
		return false
	}
	_, err := document.Parse(slices.Concat([]byte("["), record, []byte("]")))
	return err != nil
}

// jsonReader streams the records of one or more JSON documents.
type jsonReader struct {
	*tableReader
	tape    *tape
	decoder *jsontext.Decoder
	// line is the number of the line that the decoder has reached.
	line int64
}

func (r *tableReader) readJSON(ctx context.Context) (err error) {
	j := &jsonReader{tableReader: r, tape: &tape{from: r.text}, line: 1}
	j.decoder = jsontext.NewDecoder(j.tape, lenient...)
	path, optional := strings.CutSuffix(r.Records, "?")
	for err == nil && j.decoder.PeekKind() != 0 {
		var found bool
		if r.RecordsInherited && j.decoder.PeekKind() == '[' {
			found, err = j.find(ctx, "")
		} else {
			found, err = j.find(ctx, path)
		}
		if err == nil && !found && !optional {
			return fmt.Errorf("it has nothing at %s. Check records", path)
		}
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
	}
	switch syntax, misspelt := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, errTooLong):
		return fmt.Errorf("a value from line %d on is %w. If it holds the records, give their path in records", j.line, errTooLong)
	case misspelt && !errors.Is(err, io.ErrUnexpectedEOF):
		j.advance(syntax.ByteOffset)
		return fmt.Errorf("line %d is not JSON: %w", j.line, syntax.Err)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (j *jsonReader) advance(offset int64) {
	j.line += int64(bytes.Count(j.tape.cut(offset), []byte("\n")))
}

// find reads the next value, and publishes the records at a path within it.
func (j *jsonReader) find(ctx context.Context, path string) (found bool, err error) {
	kind := j.decoder.PeekKind()
	switch {
	case path == "" && kind == '[':
		return true, j.each(func(string) error { return j.record(ctx) })
	case path == "" && kind != 'n':
		return true, j.record(ctx)
	case path == "" || kind != '[' && kind != '{':
		return path == "", j.skip()
	}
	err = j.each(func(key string) error {
		rest, within := strings.CutPrefix(path+".", key+".")
		if !within {
			return j.skip()
		}
		there, err := j.find(ctx, strings.TrimSuffix(rest, "."))
		found = found || there
		return err
	})
	return found, err
}

// each calls read for each value of the array or object that is next, with its index or key.
func (j *jsonReader) each(read func(key string) error) error {
	opening, err := j.decoder.ReadToken()
	keyed := opening.Kind() == '{'
	for i := 0; err == nil; i++ {
		if kind := j.decoder.PeekKind(); kind == ']' || kind == '}' || kind == 0 {
			_, err = j.decoder.ReadToken()
			break
		}
		key := jsontext.String(strconv.Itoa(i))
		if keyed {
			key, err = j.decoder.ReadToken()
		}
		if err == nil {
			err = read(key.String())
		}
	}
	return err
}

// skip passes a value of any size.
func (j *jsonReader) skip() error {
	for depth := j.decoder.StackDepth(); ; {
		_, err := j.decoder.ReadToken()
		if j.advance(j.decoder.InputOffset()); err != nil || j.decoder.StackDepth() == depth {
			return err
		}
	}
}

func (j *jsonReader) record(ctx context.Context) error {
	record, err := j.decoder.ReadValue()
	if err != nil {
		return err
	}
	j.advance(j.decoder.InputOffset() - int64(len(record)))
	switch {
	case !utf8.Valid(record):
		return notUTF8("the record at line", j.line)
	case record.Kind() != '{':
		return j.reject(ctx, record, j.line, true, "the record is not a JSON object; check records")
	case tooDeep(record):
		return j.reject(ctx, record, j.line, true, nestedTooDeep)
	}
	defer j.advance(j.decoder.InputOffset())
	return j.add(ctx, record)
}
