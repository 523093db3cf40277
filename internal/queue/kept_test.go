package queue

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

func list(t *testing.T, q *Queue, since time.Time) (all []Kept) {
	t.Helper()
	for kept, err := range q.Kept(t.Context(), "shop", "t", since) {
		must(t, err)
		all = append(all, kept)
	}
	return all
}

func TestKeptListsATasksLivePages(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	if len(list(t, q, time.Time{})) != 0 || !ok(q.OldestKept(t.Context())).IsZero() {
		t.Fatal("a new queue keeps something")
	}
	from, to := time.Unix(0, 0).UTC(), time.Date(2025, 1, 31, 8, 0, 0, 1000, time.UTC)
	windowed, replayed := page("t", 1), page("t", 2)
	windowed.Origin.WindowFrom, windowed.Origin.WindowTo = from.UnixMicro(), to.UnixMicro()
	replayed.Mode = sluicev1.Mode_MODE_REPLAY

	began := time.Now()
	must(t, errors.Join(q.PublishPage(t.Context(), page("t", 0)), q.PublishPage(t.Context(), page("t.x", 0))))
	middle := time.Now()
	must(t, errors.Join(q.PublishPage(t.Context(), windowed), q.PublishPage(t.Context(), replayed)))

	all := list(t, q, time.Time{})
	if len(all) != 2 || !all[0].WindowTo.IsZero() || !all[1].WindowFrom.Equal(from) || !all[1].WindowTo.Equal(to) {
		t.Fatalf("got %v", all)
	}
	same(t, all[1].Place, windowed.GetPlace())
	same(t, all[1].Reference, &sluicev1.Reference{Sequence: 3, FetchedAt: 2001, Size: int64(len(windowed.GetBody()))})
	same(t, ok(q.Page(t.Context(), all[1].Reference)), windowed)
	if later, none := list(t, q, middle), list(t, q, middle.Add(time.Hour)); len(later) != 1 || len(none) != 0 {
		t.Fatalf("since the middle: %v; since an hour later: %v", later, none)
	}
	if oldest := ok(q.OldestKept(t.Context())); oldest.Before(began) || oldest.After(middle) {
		t.Fatalf("the oldest is from %v", oldest)
	}
}

func TestALongListingEndsWhereTheStreamDid(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: external(t, server.Options{}).ClientURL()})
	const count = 2*listChunk + 1
	for n := range count {
		must(t, q.PublishPage(t.Context(), page("t", n)))
	}
	n := 0
	for kept, err := range q.Kept(t.Context(), "shop", "t", time.Time{}) {
		must(t, err)
		same(t, kept.Place, page("t", n).GetPlace())
		must(t, q.PublishPage(t.Context(), page("t", count+n)))
		n++
	}
	if consumers := ok(live(t, q).raw.Info(t.Context())).State.Consumers; n != count || consumers != 1 {
		t.Fatalf("listed %d of %d, and left %d consumers", n, count, consumers)
	}
}

func TestAReplaysPagesLeaveRAWOnceHandled(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	p := noisy(0, 9<<20)
	p.Mode = sluicev1.Mode_MODE_PAYLOAD
	must(t, q.PublishPage(t.Context(), p))
	same(t, receive(t, collect(t, q.ConsumePages)), p)
	eventually(t, "RAW is empty", func() bool { return backlog(t, q) == Backlog{} })
}

func TestAPageIsGoneOnceEvictedOrWiped(t *testing.T) {
	t.Parallel()
	nats := testbed.OwnNATS(t)
	q := connect(t, Config{URL: nats.URL, KeepBytes: 1 << 20})
	must(t, q.PublishPage(t.Context(), noisy(0, 600<<10)))
	reference := list(t, q, time.Time{})[0].Reference
	gone := func(why string, reference *sluicev1.Reference) {
		t.Helper()
		if _, err := q.Page(t.Context(), reference); !errors.Is(err, ErrGone) {
			t.Fatalf("%s: got %v, want ErrGone", why, err)
		}
	}
	gone("no reference", nil)
	must(t, q.PublishPage(t.Context(), noisy(1, 600<<10)))
	gone("evicted", reference)
	nats.Wipe(t)
	gone("wiped", reference)
	must(t, q.PublishPage(t.Context(), page("t", 2)))
	gone("its sequence holds another page", reference)
}
