package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/internal/history"
)

const periodsKept = "select string_agg(to_char(ds, 'MM-DD'), ' ' order by ds) from t_full"

func (d *desk) runOn(dates ...string) (last outcome) {
	d.Helper()
	for _, date := range dates {
		d.answer("/t", fmt.Sprintf(`[{"id": 1, "day": %q, "price": 1.50, "tags": ["a\tb"]}]`, date))
		last = d.sluice(0, "run", "shop.yaml", "--date", date)
	}
	return last
}

func TestKeepDropsOnlyWhatItShould(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t, history: {full: {every: day}}}")
	d.runOn("2025-01-29", "2025-01-30", "2025-01-31", "2025-02-01", "2025-02-02", "2025-02-03", "2025-02-05")
	d.sluice(0, "sql", `create table mine partition of t_full for values in ('2025-01-02'); insert into mine values ('2025-01-02');
		create view pinned as table t_full_20250129`)
	d.sluice(2, "run", "shop.yaml", "--date", "2025-02-04").says("t: --date 2025-02-04 is before the newest period of public.t_full, 2025-02-05")
	d.sluice(2, "run", "shop.yaml", "--date", "yesterday").says("is not a time")

	d.shop("t: {path: /t, history: {full: {every: day, keep: 2d, keep_month_starts: true, keep_dates: 2025-01-30}}}")
	d.sluice(0, "prune", "shop.yaml", "--dry-run").prints("public.t_full 2025-01-31 t_full_20250131 -").says("would drop 3 partitions")
	d.expect(periodsKept, "01-02 01-29 01-30 01-31 02-01 02-02 02-03 02-05")
	d.sluice(1, "prune", "shop.yaml").says("Dropped 2 partitions", "t_full_20250129 was not dropped")
	d.expect(periodsKept, "01-02 01-29 01-30 02-01 02-03 02-05")

	d.runOn("2025-02-06").says("keep: t_full_20250129 was not dropped")
	d.sluice(0, "sql", "drop view pinned")
	d.runOn("2025-06-06")
	d.expect(periodsKept, "01-02 01-30 02-01 06-06")
}

func TestAnArchivedPartitionComesBack(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t, history: {full: {every: day, keep: 1d, archive: cold}}}")
	d.runOn("2025-01-01", "2025-01-02")
	d.sluice(0, "sql", "create table was as table t_full")
	d.write("cold", "a file is in the way")
	d.runOn("2025-01-05").says("t_full_20250101 and later partitions were not dropped")
	d.expect(periodsKept, "01-01 01-02 01-05")
	if err := os.Remove("cold"); err != nil {
		t.Fatal(err)
	}
	d.sluice(0, "sql", "create view pinned as table t_full_20250101")
	d.sluice(1, "prune", "shop.yaml").says("t_full_20250101 was not dropped")
	if found, _ := filepath.Glob("cold/t_full/t_full_20250101*"); len(found) > 0 {
		t.Errorf("a partition that cannot go was written to %q", found)
	}
	d.sluice(0, "sql", "drop view pinned")
	d.runOn("2025-01-06")
	d.expect(periodsKept, "01-05 01-06")
	files := decoded[map[string][]history.Archived](d.sluice(0, "restore", "public.t_full", "--json"))["partitions"]
	if found, _ := filepath.Glob("cold/t_full/*"); len(files) != 2 || len(found) != 2 {
		t.Fatalf("listed %v, and found %q", files, found)
	}

	d.sluice(2, "restore", "t", "2025-01-01").says("The database has: public.t_full")
	d.sluice(2, "restore", "t_full", "2025-01-03").says("has no archive for 2025-01-03")
	d.sluice(2, "restore", "t_full", "2025-01-06").says("still has its partition")
	d.sluice(1, "restore", "t_full", "2025-01-01", "--from", files[1].Archive).says("its rows are not those of")
	d.sluice(1, "restore", "t_full", "2025-01-01", "--from", "shop.yaml").says("cannot be read as Parquet")
	if err := os.Rename(files[1].Archive, "moved"); err != nil {
		t.Fatal(err)
	}
	d.sluice(1, "restore", "t_full", "2025-01-02").says("no such file")
	d.sluice(0, "restore", "t_full", "2025-01-02", "--from", "moved")
	for range 2 {
		d.sluice(0, "restore", "t_full", "2025-01-01").prints("restored 2025-01-01, with 1 row")
	}
	d.expect("select count(*) from was join t_full on was::text = t_full::text", "2")

	d.sluice(0, "restore", "t_full", "2025-01-02", "--release")
	d.runOn("2025-01-07")
	d.expect(periodsKept, "01-01 01-06 01-07")
	d.sluice(0, "restore", "t_full").prints("2025-01-01 1 restored", "2025-01-02 1 archived")

	d.sluice(0, "sql", "drop table t_full cascade") // as if the database had been lost
	d.runOn("2025-01-08")
	d.sluice(0, "restore", "t_full", "2025-01-01", "--from", files[0].Archive)
	d.expect(periodsKept, "01-01 01-08")
}

func TestAServicePrunesAfterARun(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t, history: {full: {every: day, keep: 1d}}}")
	d.runOn("2025-01-01")
	interrupt, wait := d.start("serve", "shop.yaml", "--listen", "127.0.0.1:0")
	d.sluice(1, "trigger", "shop", "--wait", "--date", "2024-01-01").says("before the newest period")
	d.sluice(0, "trigger", "shop", "--wait", "--date", "2025-01-09")
	d.until("[01-09]", "sql", "select '[' || ("+periodsKept+") || ']'")
	interrupt()
	wait().exits(0)
}

func TestValidateWarnsOfIncrementsThatStandAlone(t *testing.T) {
	d := bareDesk(t)
	d.shop("t: {path: /t, history: {incremental: {every: day, keep: 14d}}}")
	d.sluice(0, "validate", "shop.yaml").says("shop.yaml:4: tasks.t.history.incremental.keep: increments older than 14d will be dropped")
	d.shop("t: {path: /t, history: {incremental: {every: day, keep: 14d}, full: {every: day}}}")
	d.sluice(0, "validate", "shop.yaml").omits("increments")
}
