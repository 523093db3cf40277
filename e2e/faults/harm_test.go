package faults

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/store"
)

// fault is one kind of harm. It returns once its victim is up again, and says who that was.
type fault struct {
	name string
	// weight is low for a fault that takes long.
	weight int
	inject func(*storm) (victim string)
}

var faults = []fault{
	{"kill -9", 10, (*storm).kill},
	{"SIGTERM", 5, (*storm).terminate},
	{"pause past the lease", 2, (*storm).pause},
	{"cut from PostgreSQL", 6, func(s *storm) string {
		return s.cut(func(v *service) *rig.Proxy { return v.toDB }, "fetcher", "loader")
	}},
	{"cut from NATS", 4, func(s *storm) string { return s.cut(func(v *service) *rig.Proxy { return v.toNATS }, programs...) }},
	{"restart PostgreSQL", 3, func(s *storm) string { s.postgres.Restart(s.t); return "" }},
	{"restart NATS", 3, func(s *storm) string { s.nats.Restart(s.t); return "" }},
	{"wipe NATS", 3, func(s *storm) string { s.nats.Wipe(s.t); return "" }},
}

var programs = []string{"fetcher", "normalizer", "loader"}

func (s *storm) drawFault() fault {
	var deck []fault
	for _, f := range faults {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	return draw(s.random, deck)
}

func draw[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (s *storm) kill() string {
	victim := draw(s.random, s.services)
	victim.Kill()
	victim.launch()
	return victim.program
}

func (s *storm) terminate() string {
	victim := draw(s.random, s.services)
	must(s.t, victim.Stop())
	victim.launch()
	return victim.program
}

// pause wakes its victim about when others are doing its work again.
func (s *storm) pause() string {
	victim := draw(s.random, s.all(draw(s.random, []string{"fetcher", "fetcher", "normalizer", "loader"})))
	victim.Signal(syscall.SIGSTOP)
	time.Sleep(store.Lease + time.Duration(s.random.IntN(500))*time.Millisecond)
	victim.Signal(syscall.SIGCONT)
	return victim.program
}

// cut drops the connections of all replicas of one program.
func (s *storm) cut(proxy func(*service) *rig.Proxy, candidates ...string) string {
	program := draw(s.random, candidates)
	for _, victim := range s.all(program) {
		proxy(victim).Cut()
	}
	return program
}

// echo delivers batches a second time, as NATS does when an ack is lost. A
// kill seldom falls between a commit and its ack, so this does not wait for one to.
type echo struct {
	on   atomic.Bool
	sent atomic.Int64
}

func newEcho(f *fleet) *echo {
	conn, err := nats.Connect(f.natsURL, nats.NoEcho(), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	must(f.t, err)
	f.t.Cleanup(conn.Close)
	e := &echo{}
	seen := 0
	_, err = conn.Subscribe("sluice.rows.>", func(batch *nats.Msg) {
		if seen++; !e.on.Load() || seen%3 != 0 {
			return
		}
		batch.Header.Del(jetstream.MsgIDHeader)
		// Some race with their first delivery, and others come after it.
		time.AfterFunc(time.Duration(seen%5)*20*time.Millisecond, func() {
			if conn.PublishMsg(&nats.Msg{Subject: batch.Subject, Header: batch.Header, Data: batch.Data}) == nil {
				e.sent.Add(1)
			}
		})
	})
	must(f.t, err)
	return e
}
