//go:build servers

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

const exportedTables = `
	create table bills (id bigint primary key, owner int, title text, amount numeric, at timestamptz, is_delete smallint default 0);
	insert into bills values (2790000000000000001, 7, E'广告, "a"\nb', 1.5, '2025-01-31 08:00+08'), (2, 7, null, -20.25, null), (3, 8, '', 1, null);
	insert into bills (id, owner, is_delete) values (4, 7, 1);
	create view broken as select n id, 1 / (200000 - n) doom, md5(n::text) from generate_series(1, 200000) n`

func TestAnExportToS3IsReadByDuckDBOrIsAbsent(t *testing.T) {
	s3 := rig.StartS3(t)
	shell := rig.Shell{Dir: t.TempDir(), Env: append(s3.Env, "SLUICE_DB="+testbed.Database(t))}
	file := "url: ${UNSET_URL}\ntasks: {t: {path: /t}}\ndatasets: {bills: {filters: {owner: equal}, sort: -id}, broken: {key: id}}\n"
	if err := os.WriteFile(filepath.Join(shell.Dir, "p.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	sluice := func(status int, args ...string) {
		t.Helper()
		if err := shell.Sluice(t, args...).Expect(status); err != nil {
			t.Fatal(err)
		}
	}
	sluice(0, "sql", exportedTables)
	names := []string{"bills.csv", "bills.jsonl", "bills.parquet"}
	for i, format := range []string{"raw-csv", "jsonl", "parquet"} {
		sluice(0, "export", "p.yaml", "bills", "owner=7", "--format", format, "-o", "s3://cold/"+names[i])
		local := filepath.Join(shell.Dir, names[i])
		if err := s3.FGetObject(t.Context(), s3.Bucket, names[i], local, minio.GetObjectOptions{}); err != nil {
			t.Fatal(err)
		}
		got := rig.DuckDB(t, `select id, title = E'广告, "a"\nb', amount::double, epoch("at"::timestamptz) from '`+local+"'")
		if want := []string{"2790000000000000001|true|1.5|1738281600.0", "2|NULL|-20.25|NULL"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
	sluice(1, "export", "p.yaml", "broken", "-o", "s3://cold/broken.csv")
	if got := s3.Keys(t); !slices.Equal(got, names) {
		t.Errorf("the bucket has %q", got)
	}
}
