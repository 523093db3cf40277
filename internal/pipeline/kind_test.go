package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
)

func TestOneFileHoldsEveryKindOfSource(t *testing.T) {
	inFolder(t)
	p, err := Load(write(t, "etl/p.yaml", head+`database: mysql://reader:p%40ss-word@db.test/crm
defaults: {records: data, paging: {page: page}, encoding: gbk}
tasks:
  api: {path: /t}
  log: {files: "*.log*"}
  csv: {files: [a.tsv, b.tsv], format: tsv, header: [id, name]}
  sql: {source_table: crm.company, chunk: {id: 500}, where: "id > 0;", sync: window, time: {field: at, start: 2025-01-01, step: 1d}}
`))
	if err != nil {
		t.Fatal(err)
	}
	api, log, csv, sql := p.Tasks[0], p.Tasks[1], p.Tasks[2], p.Tasks[3]
	same(t, []Kind{api.Kind, log.Kind, csv.Kind, sql.Kind}, []Kind{KindAPI, KindFiles, KindFiles, KindSQL})
	same(t, log.Settings.GetTarget().GetKeying(), sluicev1.Target_KEYING_POSITION)
	same(t, log.Settings.GetTarget().GetMetadata()[4:], []string{"source_file", "record_index", "source_position"})
	same(t, []any{log.Files.Dir, log.Files.Format, csv.Files.Format, csv.Files.Separator, csv.Concurrency}, []any{"etl", FormatLines, FormatCSV, '\t', 1})
	same(t, csv.Settings.GetShape().GetRecords()+sql.Settings.GetShape().GetRecords(), "")
	d := sql.Database
	same(t, []any{d.MySQL, d.Table, d.Where, d.ChunkColumn, d.ChunkSize, sql.Time.Step}, []any{true, []string{"crm", "company"}, "id > 0", "id", 500, 24 * time.Hour})
	same(t, d.Secrets, []Secret{"p@ss-word", "p%40ss-word"})
}

func TestANewPasswordKeepsTheFingerprint(t *testing.T) {
	inFolder(t)
	with := func(url string) string { return loadTask(t, "source_table: a, database: "+url).Fingerprint }
	if first := with("postgres://u:one@a.test/d"); first != with("postgres://u:two@a.test/d") || first == with("postgres://u:one@b.test/d") {
		t.Error("the fingerprint must follow the host, and not the password")
	}
}

func TestASourceThatMakesNoSense(t *testing.T) {
	const table = "database: postgres://db.test/crm, source_table: a, "
	inFolder(t)
	for keys, want := range map[string]string{
		"files: []":                                  ".files: needs at least one glob",
		"files: 'a[.csv'":                            `.files: "a[.csv" is not a glob`,
		"files: a.log, pattern: '(.*)'":              ".pattern: has no named group",
		"files: a.log, multiline: '('":               ".multiline: error parsing regexp",
		"files: a.log, deletes: all":                 ".deletes: cannot go with a log",
		"files: a.log, separator: ;":                 ".separator: has no effect without format: csv",
		"files: a.csv, multiline: true":              ".multiline: has no effect without format: lines",
		"files: a.csv, encoding: klingon":            `.encoding: unknown encoding "klingon"`,
		"files: a.csv, separator: ab":                ".separator: must be one character",
		"files: a.csv, header: [a, a]":               ".header: must name each column once",
		"files: a.csv, sync: window":                 ".sync: cannot go with files",
		"files: a.csv, path: /a":                     ".path: goes only with a task that reads an API",
		"files: a.csv, for_each: [1]":                ".for_each: goes only with an API",
		"files: a.csv, where: a":                     ".where: goes only with a task that reads a SQL table",
		"path: /a, header: 1":                        `.header: goes only with a task that reads files; did you mean "headers"?`,
		"source_table: a":                            ": needs database",
		"database: postgres://db.test/crm":           ": needs source_table",
		table + "chunk: {a: 1, b: 2}":                ".chunk: must name one column",
		table + "sync: new":                          ".sync: new is for an API",
		table + "sync: window":                       ".sync: window needs time.field",
		"source_table: a, database: mysql://h/d?x=1": ".database: takes only one parameter",
	} {
		refuse(t, oneTask(keys), "p.yaml:3: tasks.t"+want)
	}
	for _, url := range []string{"u:hush@tcp(db.test)/crm", "host=db.test password=hush", "mysql://u:1/hush@db.test/crm", "mysql://u:hush%@db.test/crm"} {
		_, err := Load(write(t, "p.yaml", oneTask("source_table: a, database: '"+url+"'")))
		if err == nil || !strings.Contains(err.Error(), "database: must be a URL") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
