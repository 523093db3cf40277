package loader

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
	"github.com/sluice/sluice/services/loader/internal/write"
)

const (
	// A group has at most so many batches, and is about twice the largest that a page can yield.
	groupBatches = 8
	groupRows    = 10_000
	groupBytes   = 4 << 20
	// groupTime is less than another writer waits for a lock that the group holds.
	groupTime = 750 * time.Millisecond
	// linger is how long a group waits for its next batch.
	linger = 40 * time.Millisecond
	// apartPause is how long a table's batches are written alone after a group has failed.
	apartPause = 5 * time.Second
)

// joiner has the batches of a run that arrive close together share a
// transaction. If that fails, for whatever reason, each is written alone.
type joiner struct {
	write func(context.Context, ...*write.Batch) error
	// turns holds a token for each transaction that is writing.
	turns chan struct{}

	mu    sync.Mutex
	open  map[runID]*group
	paces map[tableName]pace
	// room is how many more batches may be kept while their workers take others.
	room int
}

// pace is what a table's last writes suggest for its next. Until one has succeeded, it allows no group.
type pace struct {
	known      bool
	perBatch   time.Duration
	apartUntil time.Time
}

func (p pace) allows(batches int) bool {
	return p.known && time.Duration(batches)*p.perBatch <= groupTime && !time.Now().Before(p.apartUntil)
}

type runID struct{ id, start int64 }

type group struct {
	run         runID
	batches     []*write.Batch
	rows, bytes int

	done      chan struct{}
	committed bool
}

func newJoiner(workers int, write func(context.Context, ...*write.Batch) error) *joiner {
	return &joiner{write: write, turns: make(chan struct{}, workers),
		open: map[runID]*group{}, paces: map[tableName]pace{}, room: workers * (groupBatches - 1)}
}

// commit writes a batch, with others or alone. It calls next to ask for another.
func (j *joiner) commit(ctx context.Context, batch *write.Batch, next func()) error {
	g, last := j.join(batch)
	if !last {
		defer j.leave()
		next()
		select {
		case <-g.done:
		case <-time.After(linger):
			last = j.close(g, batch)
		}
	}
	if last {
		j.writeGroup(ctx, g)
	}
	if <-g.done; g.committed {
		return nil
	}
	return j.writeInTurn(ctx, batch)
}

// join adds a batch to its run's group, and closes that if the batch is to be its last.
func (j *joiner) join(batch *write.Batch) (g *group, last bool) {
	place, rows, bytes := batch.GetPlace(), 0, 0
	weigh(batch.GetRows(), &rows, &bytes)
	run := runID{place.GetRun(), place.GetRunStart()}

	j.mu.Lock()
	defer j.mu.Unlock()
	g = cmp.Or(j.open[run], &group{run: run, done: make(chan struct{})})
	g.batches, g.rows, g.bytes = append(g.batches, batch), g.rows+rows, g.bytes+bytes
	full := len(g.batches) == groupBatches || g.rows+rows > groupRows || g.bytes+bytes > groupBytes // with another like it
	first := place.GetSegment() == 0 && place.GetPage() == 0                                        // most runs have no second page
	if full || first || j.room == 0 || !j.paces[tableOf(batch)].allows(len(g.batches)+1) {
		delete(j.open, run)
		return g, true
	}
	j.open[run] = g
	j.room--
	return g, false
}

func weigh(rows []*sluicev1.Row, count, bytes *int) {
	for _, row := range rows {
		*count++
		*bytes += len(row.GetText())
		for _, lines := range row.GetExploded() {
			weigh(lines.GetRows(), count, bytes)
		}
	}
}

func (j *joiner) leave() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.room++
}

// close ends a group's wait, unless that has ended already or a batch has come since the one given.
func (j *joiner) close(g *group, latest *write.Batch) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.open[g.run] != g || g.batches[len(g.batches)-1] != latest {
		return false
	}
	delete(j.open, g.run)
	return true
}

func (j *joiner) writeGroup(ctx context.Context, g *group) {
	defer close(g.done)
	if len(g.batches) == 1 {
		return
	}
	slices.SortStableFunc(g.batches, func(a, b *write.Batch) int {
		return cmp.Compare(a.GetOrigin().GetFetchedAt(), b.GetOrigin().GetFetchedAt())
	})
	g.committed = j.writeInTurn(ctx, g.batches...) == nil
}

// writeInTurn writes once a worker is free, and notes the table's pace.
func (j *joiner) writeInTurn(ctx context.Context, batches ...*write.Batch) error {
	j.turns <- struct{}{}
	began := time.Now()
	err := j.write(ctx, batches...)
	<-j.turns

	j.mu.Lock()
	defer j.mu.Unlock()
	table := tableOf(batches[0])
	p := j.paces[table]
	if err == nil {
		p.known, p.perBatch = true, time.Since(began)/time.Duration(len(batches))
	} else if len(batches) > 1 && !errors.Is(err, write.ErrUnwanted) { // which is found out at once
		p.apartUntil = time.Now().Add(apartPause)
	}
	j.paces[table] = p
	return err
}
