package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestGuarantee6_ServicesStartBeforeTheirServers(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"PostgreSQL", "NATS"} {
		t.Run(first+" comes first", func(t *testing.T) {
			postgres, nats := testbed.OwnPostgres(t), testbed.OwnNATS(t)
			f := newFleetOn(t, postgres.URL, nats.URL, serveLists(t, map[string]*list{"/orders": newList(3)})+"  orders: {path: /orders}\n")
			postgres.Stop(t)
			nats.Stop(t)
			for _, program := range programs {
				s := f.add(program)
				if s.launch(); rig.Ready(s.address) == nil {
					t.Errorf("%s is ready with no server up", s.name)
				}
			}
			if first == "NATS" {
				nats.Start(t)
				f.all("normalizer")[0].await("/readyz")
				postgres.Start(t)
			} else {
				postgres.Start(t)
				rig.Until(t, func() error { return f.holds(`exists (select from sluice.instance)`) })
				nats.Start(t)
			}
			f.awaitReady()
			f.sync()
			f.wantRows("orders", 3*perPage)
		})
	}
}

func TestSchedulesFireOnceAndNeverOverlap(t *testing.T) {
	t.Parallel()
	quick, slow, hourly := newList(1), newList(1), newList(1)
	slow.latency = 1600 * time.Millisecond
	f := newFleet(t, serveLists(t, map[string]*list{"/quick": quick, "/slow": slow, "/hourly": hourly})+`
  quick: {path: /quick, paging: none, schedule: "@every 1s"}
  slow: {path: /slow, paging: none, schedule: "@every 1s"}
  hourly: {path: /hourly, paging: none, schedule: "@every 1h"}
`)
	began := time.Now()
	f.start("normalizer", "loader", "fetcher", "fetcher")
	rig.Until(t, func() error { return f.holds(`(select count(*) = 3 from sluice.schedules)`) })
	f.exec(`update sluice.schedules set fired_at = now() - interval '1 day' where task_id = (select id from sluice.tasks where name = 'hourly')`)
	slow.awaitRequests(t, 4)

	if fired, seconds := quick.requests.Load(), int64(time.Since(began).Seconds()); fired < 2 || fired > seconds+1 {
		t.Errorf("a schedule of every second fired %d times in %d s", fired, seconds)
	}
	if slow.overlapped.Load() {
		t.Error("two runs of a task read the source at once")
	}
	f.wantRows(`sluice.runs a join sluice.runs b on a.task_id = b.task_id and a.id < b.id and b.started_at < coalesce(a.closed_at, 'infinity')`, 0)
	f.wantRows(`(select from sluice.requests where not done group by task_id having count(*) > 2) piled_up`, 0)
	if fired := hourly.requests.Load(); fired != 1 {
		t.Errorf("a schedule that missed a day caught up %d times, want once", fired)
	}
}

func TestAChangedFileIsPickedUpAndABrokenOneRefused(t *testing.T) {
	t.Parallel()
	before, after := newList(1), newList(2)
	head := serveLists(t, map[string]*list{"/before": before, "/after": after})
	f := newFleet(t, head+"  orders: {path: /before}\n")
	f.start(programs...)
	fetcher := f.all("fetcher")[0]
	f.sync()
	f.wantRows("orders", perPage)

	f.write(pipelineFile, head+"  orders: {path: /after, pagign: none}\n")
	fetcher.reaches("sluice_file_refused", 1)
	f.sync()
	if n := after.requests.Load(); n > 0 || !strings.Contains(fetcher.Log(), "pagign") {
		t.Errorf("a broken file led to %d requests; want none, and its mistake in the log", n)
	}

	f.write(pipelineFile, head+"  orders: {path: /after}\n  added: {path: /before}\n")
	rig.Until(t, func() error { return f.holds(`exists (select from sluice.fetchers where cardinality(tasks) = 2)`) })
	f.sync()
	f.wantRows("orders", 2*perPage)
	f.wantRows("added", perPage)
	if fetcher.metric("sluice_file_refused") != 0 {
		t.Error("the file still counts as refused")
	}
}
