package main

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testbed"
)

func (d *desk) serve() (interrupt func(), wait func() outcome) {
	return d.start("serve", "shop.yaml", "--listen", "127.0.0.1:0")
}

func TestTriggerAsksAServiceAndWaits(t *testing.T) {
	d := newDesk(t)
	asked := d.windows()
	d.shop(windowTask, "lost: {path: /lost}")
	interrupt, wait := d.serve()

	d.sluice(0, "trigger", "shop", "t", "--wait", "--from", "2025-03-01", "--to", "2025-03-02").prints("succeeded 1 1")
	if got := asked(); len(got) != 1 || !strings.HasPrefix(got[0], "2025-03-01T00:00:00+08:00") {
		t.Errorf("asked for %q, want from midnight in Shanghai", got)
	}
	d.sluice(0, "sql", "truncate t")
	if runs := d.sluice(0, "trigger", "shop", "--replay", "--run", "1", "--wait", "--json").runs(); len(runs) != 1 || runs[0].Counts.Inserted != 1 {
		t.Errorf("runs are %+v, want one that inserted a row", runs)
	}
	d.sluice(1, "trigger", "shop", "lost", "--wait").says("next: sluice trigger shop lost --wait\n")
	d.sluice(2, "trigger", "shop", "nothing").says("no task matches")

	interrupt()
	wait().exits(0).says(`msg="run closed"`, "msg=stopped")
}

func TestTriggerWithoutWaitAndThenCancel(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}")
	asked := d.stall()
	d.serve()
	d.sluice(0, "trigger", "shop").prints("Asked for 1 task")
	d.await(asked)
	d.sluice(0, "status").prints("shop t 1 open")
	d.sluice(0, "cancel", "1").prints("cancelled run 1")
	d.sluice(0, "status").prints("shop t 1 failed").says("t: failed: cancelled")
	d.sluice(1, "cancel", "1").says("nothing to cancel")
}

func TestInterruptingAWaitLeavesTheRunOpen(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}")
	asked := d.stall()
	d.serve()
	interrupt, wait := d.start("trigger", "shop", "--wait")
	d.await(asked)
	interrupt()
	wait().exits(1).says("the runs go on")
	d.expect("select status from sluice.runs", "open")
}

func TestAWaitEndsWhenItsTaskIsTakenOutOfTheFile(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}", "kept: {path: /kept}")
	asked := d.stall()
	d.serve()
	_, running := d.start("trigger", "shop", "t", "--wait")
	d.await(asked)
	_, queued := d.start("trigger", "shop", "t", "--wait")
	d.until("two", "sql", "select 'two' from sluice.requests offset 1")

	d.shop("kept: {path: /kept}")
	running().exits(1).says("t: failed: interrupted: the task was taken out")
	queued().exits(1).says("t: taken out of the pipeline's file before a run could start")
}

func TestTriggerSaysWhenNoServiceRuns(t *testing.T) {
	defer func(was time.Duration) { fetcherStart = was }(fetcherStart)
	fetcherStart = 0
	d := newDesk(t)
	d.sluice(2, "trigger", "shop").says(`knows no pipeline "shop"`)
	d.answer("/t", numbered(1))
	d.shop("t: {path: /t}")
	d.sluice(0, "run", "shop.yaml")
	d.sluice(1, "trigger", "shop", "--wait").says("no running fetcher serves the pipeline shop", "sluice serve FILE")
	d.expect("select count(*) from sluice.requests where not done", "0")
}

func TestFetchOnlyLeavesTheRestToServices(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", numbered(4))
	d.shop("t: {path: /t}")
	_, wait := d.start("run", "shop.yaml", "--fetch-only")
	d.until("1 page to normalize", "status")
	d.write("other.yaml", "url: "+d.api.URL+"\ntasks: {u: {path: /t}}")
	d.start("serve", "other.yaml", "--listen", "")
	wait().exits(0).prints("succeeded 4 4")
}

func TestStatusSurvivesANATSThatIsDown(t *testing.T) {
	d := newDesk(t)
	nats := testbed.OwnNATS(t)
	t.Setenv("SLUICE_NATS", nats.URL)
	d.answer("/t", numbered(1))
	d.shop("t: {path: /t}")
	d.sluice(0, "run", "shop.yaml")
	nats.Stop(t)
	d.sluice(0, "status").prints("shop t 1 succeeded", "The backlog is unknown: NATS is unreachable")
	d.sluice(0, "status", "--json").prints(`"backlog": null`, `"backlog_error": "NATS is unreachable`)
	d.sluice(1, "run", "shop.yaml").says("NATS is unreachable", "Check --nats")
}

func TestSampleServesTheBilliardsExample(t *testing.T) {
	example, err := filepath.Abs("../../examples/billiards/billiards.yaml")
	if err != nil {
		t.Fatal(err)
	}
	d := newDesk(t)
	printed, stdout := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan int, 1)
	go func() {
		defer stdout.Close()
		ended <- execute(ctx, []string{"sample", "--listen", "127.0.0.1:0"}, nil, stdout, io.Discard)
	}()
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range strings.Fields(line)[1:] {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	if run := d.sluice(0, "run", example, "ODS_MEMBER", "--json").runs()[0]; run.Counts.Inserted == 0 {
		t.Errorf("nothing was inserted: %+v", run)
	}
	interrupt()
	if status := <-ended; status != 0 {
		t.Errorf("sample exited with %d", status)
	}
}
