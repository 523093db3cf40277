//go:build servers

package storage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const bills = `[
	{"id": 9007199254740993, "amount": -12345678901234567890.25, "at": "2025-01-01T08:00:00.123456+08:00", "paid": true, "who": "张三\t\"x\"", "lines": [1, {"a": null}]},
	{"id": 2, "amount": 0.5}]`

func TestAnArchiveOnS3IsReadByDuckDBAndRestored(t *testing.T) {
	s3 := rig.StartS3(t)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, bills) }))
	defer source.Close()
	shell := rig.Shell{Dir: t.TempDir(), Env: append(s3.Env, "SLUICE_DB="+testbed.Database(t))}
	sluice := func(args ...string) string {
		t.Helper()
		result := shell.Sluice(t, args...)
		if err := result.Expect(0); err != nil {
			t.Fatal(err)
		}
		return result.Stdout
	}
	text := fmt.Sprintf("url: %s\ntasks:\n  bill: {path: /, history: {full: {every: day, keep: 2d, archive: 's3://%s/shop'}}}", source.URL, s3.Bucket)
	if err := os.WriteFile(filepath.Join(shell.Dir, "p.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	firstDay := func() string {
		return sluice("sql", "--csv", "select * from bill_full where ds = '2025-01-01' order by id")
	}

	sluice("run", "p.yaml", "--date", "2025-01-01")
	was := firstDay()
	locked := rig.Shell{Dir: shell.Dir, Env: append(slices.Clone(shell.Env), "AWS_SECRET_ACCESS_KEY=wrong")}
	if run := locked.Runs(t, "run", "p.yaml", "--date", "2025-01-09")[0]; !strings.Contains(fmt.Sprint(run.Warnings), "were not dropped") || firstDay() != was {
		t.Fatalf("with a wrong secret: %+v", run)
	}
	sluice("prune", "p.yaml")
	keys := s3.Keys(t)
	if len(keys) != 1 || !strings.HasPrefix(keys[0], "shop/bill_full/bill_full_20250101_") || firstDay() == was {
		t.Fatalf("the bucket has %q, and the table %s", keys, firstDay())
	}

	file := filepath.Join(t.TempDir(), "bill.parquet")
	if err := s3.FGetObject(t.Context(), s3.Bucket, keys[0], file, minio.GetObjectOptions{}); err != nil {
		t.Fatal(err)
	}
	got := rig.DuckDB(t, fmt.Sprintf(`select ds, id, amount, epoch_us("at"), paid, who, lines from '%s' order by id desc;
		select string_agg(column_type, ', ') from (describe select ds, id, amount, "at", paid, who, lines from '%[1]s')`, file))
	want := []string{
		"2025-01-01|9007199254740993|-12345678901234567890.25|1735689600123456|true|张三\t\"x\"|[1, {\"a\": null}]",
		"2025-01-01|2|0.50|NULL|NULL|NULL|NULL",
		"DATE, BIGINT, DECIMAL(38,2), TIMESTAMP WITH TIME ZONE, BOOLEAN, VARCHAR, JSON",
	}
	if !slices.Equal(got, want) {
		t.Errorf("DuckDB reads\n%q, want\n%q", got, want)
	}

	sluice("restore", "bill_full", "2025-01-01")
	sluice("prune", "p.yaml")
	if is := firstDay(); is != was {
		t.Errorf("restored\n%s, want\n%s", is, was)
	}
}
