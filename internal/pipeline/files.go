package pipeline

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Files is how a task reads logs or saved tables.
type Files struct {
	// Globs are as written. A relative one starts at Dir.
	Globs []string
	Dir   string
	// Format is empty where each file's extension decides.
	Format Format
	// Encoding is [encoding.Nop] for UTF-8, so that bytes which are not valid can be told.
	Encoding encoding.Encoding
	// Settle is nil when unset.
	Settle *time.Duration

	// Pattern is set for FormatLines. With Multiline, a line continues the one before
	// if it matches Continuation or, where that is nil, if it does not match Pattern.
	Pattern, Continuation *regexp.Regexp
	Multiline             bool

	// These are zero where each CSV file is to show them.
	Separator   rune
	HeaderLine  int64
	HeaderNames []string
	DecimalMark string

	// Records is the path to the records of a JSON file. One that is inherited may be meant for an API.
	Records          string
	RecordsInherited bool
}

// Format is what a file holds.
type Format string

// The formats of a file.
const (
	FormatCSV   Format = "csv"
	FormatJSONL Format = "jsonl"
	FormatJSON  Format = "json"
	FormatLines Format = "lines"
)

var (
	logKeys = []key{
		optional("pattern", checked(validLinePattern), "A regular expression for a log's lines, in RE2 syntax. Each named group is a field."),
		optional("multiline", &form{scalar: typeConstant, valid: validPattern}, "true joins each line that does not match pattern to the one before. A regular expression joins those that match it."),
	}
	csvKeys = []key{
		optional("separator", parsedBy(parseSeparator), "The character between a CSV file's cells, or tab. Default: what each file shows."),
		optional("header", oneOf(integer(1, math.MaxInt32), listOf(text)), "The number of the header's line, or the names of the columns of a file that has none. Default: the first row that is no title."),
		optional("decimal_mark", choice("point", "comma"), "What precedes the decimals of a CSV file's numbers. Default: what each file shows."),
	}
	filesKeys = slices.Concat([]key{
		optional("files", oneOrMore(checked(validGlob)), "The logs or saved tables to read, as globs. A relative one starts at this file's folder."),
		optional("format", choice("csv", "tsv", "jsonl", "json", "lines"), "What the files hold. Default: lines with a pattern, else by each file's extension."),
		optional("encoding", parsedBy(parseEncoding), "The files' encoding, such as gbk or windows-1252. Default: utf-8, or what a byte-order mark says."),
		optional("settle", duration, "How long a file must go unwritten to count as finished. Default: 2s for a saved table, and never for a log's last line."),
	}, logKeys, csvKeys)
)

func validGlob(text string) error {
	if !doublestar.ValidatePattern(text) {
		return fmt.Errorf(`%q is not a glob such as logs/*.log; write a literal [ or { after a \`, text)
	}
	return nil
}

func validLinePattern(text string) error {
	pattern, err := regexp.Compile(text)
	if err == nil && strings.Join(pattern.SubexpNames(), "") == "" {
		return errors.New("has no named group, so it would load nothing; write each field as (?P<name>...)")
	}
	return err
}

func parseSeparator(text string) (rune, error) {
	if text == "tab" || text == `\t` {
		return '\t', nil
	}
	separator, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsRune("\"\r\n\x00\uFFFD", separator) {
		return 0, fmt.Errorf("must be one character other than a quote, or tab, not %q", text)
	}
	return separator, nil
}

func parseEncoding(name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	switch {
	case err != nil || named == encoding.Replacement:
		return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, gbk, big5, shift_jis, euc-kr, windows-1252 or utf-16le", name)
	case named == unicode.UTF8:
		return encoding.Nop, nil
	}
	return named, nil
}

var (
	wholeLine = regexp.MustCompile(`(?s)^(?P<line>.*)`)
	logName   = regexp.MustCompile(`(?i)\.log(\*|\.\*|\.gz)?$`)
)

func (r *resolver) files(n *node) *Files {
	f := &Files{
		Globs:            n.get("files").texts(),
		Dir:              beside(n.get("files"), "."),
		Format:           Format(n.get("format").str()),
		Encoding:         parsed(n.get("encoding"), parseEncoding, encoding.Nop),
		Separator:        parsed(n.get("separator"), parseSeparator, 0),
		DecimalMark:      n.get("decimal_mark").str(),
		Records:          n.get("records").str(),
		RecordsInherited: n.get("records") != nil && n.get("records").inherited(),
	}
	if len(f.Globs) == 0 {
		r.fail(n.get("files"), "needs at least one glob")
	}
	if settle := n.get("settle"); settle != nil {
		f.Settle = new(settle.durationOr(0))
	}
	if header := n.get("header"); header.is(kindList) {
		f.HeaderNames = header.texts()
		if len(f.HeaderNames) == 0 || len(slices.Compact(slices.Sorted(slices.Values(f.HeaderNames)))) < len(f.HeaderNames) {
			r.fail(header, "must name each column once")
		}
	} else {
		f.HeaderLine = int64(header.intOr(0))
	}
	namedLogs := !slices.ContainsFunc(f.Globs, func(glob string) bool { return !logName.MatchString(path.Base(glob)) })
	switch {
	case f.Format == "tsv":
		if f.Format = FormatCSV; f.Separator == 0 {
			f.Separator = '\t'
		}
	case f.Format == "" && (n.get("pattern") != nil || namedLogs):
		f.Format = FormatLines
	}
	if f.Format == FormatLines {
		multiline := n.get("multiline")
		f.Pattern, f.Multiline = parsed(n.get("pattern"), regexp.Compile, wholeLine), multiline.textOr("false") != "false"
		if multiline.str() != "true" && f.Multiline {
			f.Continuation = parsed(multiline, regexp.Compile, nil)
		}
	} else {
		r.unused(n, "format: lines", object(logKeys...).keyNames()...)
	}
	if f.Format != "" && f.Format != FormatCSV {
		r.unused(n, "format: csv", object(csvKeys...).keyNames()...)
	}
	if f.Format != "" && f.Format != FormatJSON {
		r.unused(n, "format: json", "records")
	}
	return f
}

// fitFiles gives a task that reads files the defaults that differ from an API's.
func (r *resolver) fitFiles(n *node, t *Task) {
	target, isLog := t.Settings.GetTarget(), t.Files.Format == FormatLines
	if isLog && n.get("key") == nil {
		target.Keying = sluicev1.Target_KEYING_POSITION
	}
	if n.get("metadata") == nil {
		target.Metadata = append(target.Metadata, "source_file", "record_index")
	}
	if target.GetKeying() == sluicev1.Target_KEYING_POSITION {
		target.Metadata = append(target.Metadata, "source_position")
	}
	if target.GetKeying() == sluicev1.Target_KEYING_COLUMNS && n.get("concurrency") == nil {
		t.Concurrency = 1 // so that of two files with one key, the newer wins
	}
	if t.Sync != SyncFull {
		r.fail(n.get("sync"), "cannot go with files, of which each run reads what is new; set sync: full in the task")
	}
	if isLog && target.GetDeletes() != nil {
		r.fail(n.get("deletes"), "cannot go with a log, whose old lines are rotated away and not deleted; set deletes: none in the task")
	}
}
