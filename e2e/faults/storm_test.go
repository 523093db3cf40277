package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

var (
	rounds = flag.Int("rounds", len(faults), "rounds of the fault test")
	seed   = flag.Uint64("seed", 1, "seed of the fault test")
)

// TestFaults proves guarantees 1 to 6 on seven processes. Each round harms them
// in the middle of runs on a changing source, then has a quiet run and an audit.
func TestFaults(t *testing.T) {
	t.Parallel()
	postgres := testbed.OwnPostgres(t)
	newStorm(t, postgres, postgres.URL).blow(*rounds)
}

// hang is how long runs may stay open after the last fault.
const hang = time.Minute

type storm struct {
	*fleet
	postgres, nats *testbed.Server
	shop           *shop
	audit          *audit
	echo           *echo
	random         *rand.Rand
	tally          map[string]int
}

// newStorm starts the services, which reach postgres at dbURL, and loads the tables.
func newStorm(t *testing.T, postgres *testbed.Server, dbURL string) *storm {
	s := &storm{postgres: postgres, nats: testbed.OwnNATS(t), shop: newShop(t, *seed), random: rand.New(rand.NewPCG(*seed, 1)), tally: map[string]int{}}
	s.fleet = newFleetOn(t, dbURL, s.nats.URL, s.shop.pipeline())
	s.start("fetcher", "fetcher", "normalizer", "normalizer", "loader", "loader", "loader")
	s.sync()
	s.audit, s.echo = newAudit(s.fleet, s.shop), newEcho(s.fleet)
	return s
}

func (s *storm) blow(rounds int) {
	began, passed := time.Now(), 0
	defer func() {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(s.tally)) {
			lines = append(lines, fmt.Sprintf("%6d  %s", s.tally[name], name))
		}
		s.t.Logf("seed %d: %d of %d rounds passed in %s, with these faults:\n%s\n%6d  batches delivered again",
			*seed, passed, rounds, time.Since(began).Round(time.Second), strings.Join(lines, "\n"), s.echo.sent.Load())
	}()
	for ; passed < rounds; passed++ {
		if s.round(passed); s.t.Failed() {
			return
		}
	}
}

// plan opens the first rounds with each kind of fault in turn, so that a short test meets them all.
func (s *storm) plan(round int) []fault {
	if round < len(faults) {
		return faults[round : round+1]
	}
	plan := []fault{s.drawFault()}
	for len(plan) < 3 && s.random.IntN(3) == 0 {
		plan = append(plan, s.drawFault())
	}
	return plan
}

func (s *storm) round(n int) {
	began := time.Now()
	var story []string
	defer func() { s.t.Logf("round %d, %.1f s: %s", n+1, time.Since(began).Seconds(), strings.Join(story, "; ")) }()

	// A loader that lags commits its batches after newer ones.
	laggard := draw(s.random, s.all("loader")).toDB
	laggard.Delay(time.Duration(1+s.random.IntN(10)) * time.Millisecond)
	s.echo.on.Store(n%2 == 0)
	s.shop.open()

	var waiter *rig.Process
	for i, fault := range s.plan(n) {
		requests, _ := s.shop.traffic()
		if i == 0 {
			waiter = s.askAndWait()
			defer waiter.Kill()
		} else {
			s.ask()
		}
		s.awaitRequest(requests + 1 + s.random.IntN(30))
		told := strings.TrimSuffix(fault.name+": "+fault.inject(s), ": ")
		story = append(story, told)
		s.tally[told]++
	}
	s.settle(waiter)

	s.shop.freeze()
	s.echo.on.Store(false)
	laggard.Delay(0)
	s.awaitReady()
	s.settle(s.askAndWait())
	s.audit.check()
}

func (s *storm) askAndWait() *rig.Process {
	waiter, err := rig.Launch(s.Command(s.t, "sluice", "trigger", "shop", "--wait"))
	must(s.t, err)
	return waiter
}

// awaitRequest is how progress is seen. A run of every task makes more than 30 requests.
func (s *storm) awaitRequest(n int) {
	for deadline := time.Now().Add(hang); ; time.Sleep(2 * time.Millisecond) {
		if requests, _ := s.shop.traffic(); requests >= n {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("guarantee 6: the source is no longer read:\n%s", s.openWork())
		}
	}
}

// settle waits until the command has ended well and no run is left.
func (s *storm) settle(waiter *rig.Process) {
	result, err := waiter.Wait(hang)
	if err == nil {
		err = rig.Poll(hang, s.idle)
	}
	if err != nil {
		s.t.Fatalf("guarantee 6: a run hangs: %v\n%s", err, s.openWork())
	}
	if err := result.Expect(0); err != nil {
		s.t.Error(err)
	}
}

func (s *storm) openWork() string {
	return strings.Join(slices.Concat(
		s.rows(`select id request, task_id, not_before, failures, runs from sluice.requests where not done`),
		s.rows(`select r.id run, r.task_id, r.queue, r.confirmed, s.number segment, s.state, s.attempt, s.pages, s.fetcher, s.lease_until - now() lease,
				array(select page from sluice.receipts c where (c.run_id, c.segment, c.attempt) = (r.id, s.number, s.attempt) order by 1) receipts
			from sluice.runs r left join sluice.segments s on s.run_id = r.id where r.status = 'open' order by 1, 5 limit 40`),
		s.rows(`select id fetcher, queue, alive_until - now() alive from sluice.fetchers`),
	), "\n")
}
