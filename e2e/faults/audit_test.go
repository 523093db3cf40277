package faults

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
)

//go:embed testdata/audit.sql
var auditSchema string

// audit checks each round against the source, and against what its triggers saw.
type audit struct {
	*fleet
	shop *shop
	// lastRun and served are as of the end of the round before.
	lastRun int64
	served  map[string]int64
}

func newAudit(f *fleet, s *shop) *audit {
	f.exec(auditSchema)
	a := &audit{fleet: f, shop: s}
	a.turnPage()
	return a
}

func (a *audit) turnPage() {
	a.exec(`delete from audit.writes; delete from audit.batches`)
	a.lastRun = a.number(`select max(id) from sluice.runs`)
	_, a.served = a.shop.traffic()
}

// check is called when a round's quiet run has ended.
func (a *audit) check() {
	a.t.Helper()
	a.wantNone("guarantee 6: runs did not succeed",
		`select id, task_id, status, error, hold from sluice.runs where id > $1 and status <> 'succeeded'`, a.lastRun)
	a.wantNone("guarantee 6: batches were applied twice",
		`select *, count(*) from audit.batches group by run_id, segment, attempt, page, batch having count(*) > 1`)
	a.wantNone("guarantee 2: an older sighting overwrote a newer", `select * from audit.writes where effect = 'older over newer'`)
	a.wantNone("guarantee 3: unchanged rows were rewritten", `select * from audit.writes where effect = 'rewritten unchanged'`)
	a.wantNone("guarantee 4: rows were removed", `select * from audit.writes where effect = 'removed'`)
	if a.number(`select count(*) from audit.batches`) == 0 {
		a.t.Error("the audit saw no batch")
	}
	for _, task := range shopTasks {
		truth := a.shop.truth(task)
		a.wantNone("guarantee 4: live rows were marked as deleted",
			`select * from audit.writes where task = $1 and effect = 'deleted' and id = any ($2::bigint[])`, task, slices.Collect(maps.Keys(truth)))
		if diff := cmp.Diff(truth, a.table(task)); diff != "" {
			a.t.Errorf("guarantee 6: %s differs from the source (-source +table):\n%s", task, diff)
		}
		a.checkCounts(task)
	}
	a.turnPage()
}

func (a *audit) wantNone(problem, query string, args ...any) {
	a.t.Helper()
	if found := a.rows(query, args...); len(found) > 0 {
		a.t.Errorf("%s (%d):\n%s", problem, len(found), strings.Join(found[:min(5, len(found))], "\n"))
	}
}

// table returns the revision of each live row, by id. A ticket is live while its order is.
func (a *audit) table(task string) map[int]int {
	query := "select id, rev from " + task + " where is_delete = 0"
	if task == "tickets" {
		query += " and id in (select id from orders where is_delete = 0)"
	}
	rows, _ := a.db.Query(a.t.Context(), query)
	revisions := map[int]int{}
	var id, rev int
	_, err := pgx.ForEachRow(rows, []any{&id, &rev}, func() error { revisions[id] = rev; return nil })
	must(a.t, err)
	return revisions
}

// checkCounts holds what the runs report against what the table and the source saw.
func (a *audit) checkCounts(task string) {
	a.t.Helper()
	reported := func(count string) int64 {
		return a.number(`select coalesce(sum(`+count+`), 0)::bigint from sluice.runs r join sluice.tasks t on t.id = r.task_id
			where r.id > $1 and t.name = $2`, a.lastRun, task)
	}
	for _, effect := range []string{"inserted", "updated", "deleted", "rejected"} {
		seen := a.number(`select count(*) from audit.writes where task = $1 and effect = $2`, task, effect)
		if said := reported(effect); said != seen {
			a.t.Errorf("guarantee 1: the runs of %s report %d %s, and the table saw %d", task, said, effect, seen)
		}
	}
	_, served := a.shop.traffic()
	if fetched, sent := reported("inserted + updated + unchanged + skipped + rejected"), served[task]-a.served[task]; fetched > sent {
		a.t.Errorf("guarantee 1: the runs of %s report %d fetched, and the source served %d", task, fetched, sent)
	}
}
