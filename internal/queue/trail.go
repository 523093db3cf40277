package queue

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// NATS stores a stream in blocks of 8 MB. One that is read while it is still
// being written stays in memory for ten seconds, and no setting shortens that.
// One that is read later can be collected at once.
const (
	pinTime = 10 * time.Second
	// floodBytes is how much may be pinned before the normalizers fall back.
	floodBytes = 112 << 20
	// trailBytes is how far they then keep behind: a block, and some more since pages come in bursts.
	trailBytes = 11 << 20
	// lull is how long no page must have come for the flood to be taken as over.
	lull = 150 * time.Millisecond
)

// trail keeps the reading of RAW a block behind a flood of pages, so that the
// server's memory does not grow with their rate. It delays the flood's pages
// by about a second, and takes them as fast as they come.
type trail struct {
	mu sync.Mutex
	// recent are the deliveries of the last pinTime, and stored and plain their sums.
	recent        []delivery
	stored, plain int
	// head is that of the last delivery, and headAt when it last moved.
	head   int
	headAt time.Time
}

// delivery is a page's arrival at a normalizer.
type delivery struct {
	at time.Time
	// stored is its size in RAW, and plain that of its body.
	stored, plain int
	// pending is how many pages were behind it, and head is its sequence plus those.
	pending, head int
}

// follow notes a delivery, and returns when to ask for the next.
func (t *trail) follow(d delivery) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent, t.stored, t.plain = append(t.recent, d), t.stored+d.stored, t.plain+d.plain
	if d.head != t.head {
		t.head, t.headAt = d.head, d.at
	}
	t.forget(d.at)
	pages, size := t.inflow()
	if pages*size <= floodBytes {
		return d.at
	}
	// What the trail lacks, as a share of the inflow, will take that share of its time to come.
	lacking := float64(trailBytes-d.pending*size) / float64(pages*size)
	filling := time.Duration(lacking * float64(d.at.Sub(t.recent[0].at)))
	return d.at.Add(min(filling, lull-d.at.Sub(t.headAt)))
}

// forget drops the deliveries that no longer pin anything.
func (t *trail) forget(now time.Time) {
	for len(t.recent) > 0 && now.Sub(t.recent[0].at) > pinTime {
		t.recent, t.stored, t.plain = t.recent[1:], t.stored-t.recent[0].stored, t.plain-t.recent[0].plain
	}
}

// inflow estimates how many pages have come lately, and their mean size. It
// goes by the head too, since other commands' normalizers may take a share.
func (t *trail) inflow() (pages, size int) {
	if len(t.recent) == 0 {
		return 0, 0
	}
	return max(len(t.recent), t.head-t.recent[0].head), t.stored / len(t.recent)
}

// held is the size of the bodies that the trail keeps waiting.
func (t *trail) held(now time.Time) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forget(now)
	if pages, size := t.inflow(); pages*size <= floodBytes {
		return 0
	}
	return trailBytes * t.plain / t.stored
}

// nextPull returns when the worker that has just read a message may ask for another.
func (q *Queue) nextPull(msg jetstream.Msg, read proto.Message) time.Time {
	page, isPage := read.(*sluicev1.Page)
	meta, err := msg.Metadata()
	if !q.config.Trail || !isPage || err != nil {
		return time.Time{}
	}
	return q.trail.follow(delivery{
		at: time.Now(), stored: len(page.GetReceived()), plain: len(page.GetBody()),
		pending: int(meta.NumPending), head: int(meta.Sequence.Stream + meta.NumPending),
	})
}

func sleepUntil(t time.Time) { time.Sleep(time.Until(t)) }

// Trailing returns how many bytes of pages, before compression, this process's
// normalizers leave waiting on purpose. It is 0 without Config.Trail.
func (q *Queue) Trailing() int { return q.trail.held(time.Now()) }
