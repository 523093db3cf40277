package queue

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/proto/sluicev1"
)

// headerPage summarizes a live page, so that listing pages moves no bodies.
const (
	headerPage    = "Sluice-Page"
	summaryLayout = "run=%d start=%d segment=%d attempt=%d page=%d fetched=%d from=%d to=%d size=%d"
)

// listChunk is how many summaries are read at a time.
const listChunk = 500

// Kept describes a page that RAW still holds.
type Kept struct {
	Reference *sluicev1.Reference
	Place     *sluicev1.Place
	// The window of the page's segment. Both are zero when it had none.
	WindowFrom, WindowTo time.Time
}

func summarize(page *sluicev1.Page) string {
	p, o := page.GetPlace(), page.GetOrigin()
	return fmt.Sprintf(summaryLayout, p.GetRun(), p.GetRunStart(), p.GetSegment(), p.GetAttempt(), p.GetPage(),
		o.GetFetchedAt(), o.GetWindowFrom(), o.GetWindowTo(), len(page.GetBody()))
}

func readSummary(summary string, sequence uint64) (Kept, error) {
	p, r := new(sluicev1.Place), &sluicev1.Reference{Sequence: sequence}
	var from, to int64
	if _, err := fmt.Sscanf(summary, summaryLayout, &p.Run, &p.RunStart, &p.Segment, &p.Attempt, &p.Page, &r.FetchedAt, &from, &to, &r.Size); err != nil {
		return Kept{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	kept := Kept{Reference: r, Place: p}
	if from != 0 || to != 0 {
		kept.WindowFrom, kept.WindowTo = time.UnixMicro(from).UTC(), time.UnixMicro(to).UTC()
	}
	return kept, nil
}

// Kept lists a task's live pages in the order of their publishing, from since
// (by the clock of NATS; zero is the oldest) until the listing began. It waits
// out outages, and the caller may take any time between pages. An error ends it.
func (q *Queue) Kept(ctx context.Context, pipeline, task string, since time.Time) iter.Seq2[Kept, error] {
	return func(yield func(Kept, error) bool) {
		list := listing{queue: q, subject: q.names.subject(kindRaw, pipeline, task), since: since}
		for !list.done {
			var chunk []Kept
			err := q.persist(ctx, func(ctx context.Context, l *link) (err error) {
				chunk, err = list.read(ctx, l)
				return err
			})
			if err != nil {
				yield(Kept{}, fmt.Errorf("list kept pages: %w", err))
				return
			}
			for _, kept := range chunk {
				if !yield(kept, nil) {
					return
				}
			}
		}
	}
}

// listing is a walk over one subject. It holds nothing on the server between chunks.
type listing struct {
	queue     *Queue
	subject   string
	since     time.Time
	id        string // of the streams
	last, end uint64 // the sequences read so far, and to stop at
	done      bool
}

// read returns the next pages. It advances only when it succeeds.
func (s *listing) read(ctx context.Context, l *link) ([]Kept, error) {
	if s.id == "" {
		info, err := l.raw.Info(ctx)
		if err != nil {
			return nil, err
		}
		s.id, s.end = l.id, info.State.LastSeq
	}
	if s.id != l.id {
		return nil, permanent{errors.New("NATS was wiped meanwhile")}
	}
	reader, err := l.raw.CreateConsumer(ctx, s.readerConfig())
	if err != nil {
		if refused(err) {
			err = permanent{err}
		}
		return nil, err
	}
	info := reader.CachedInfo()
	defer func() { _ = l.raw.DeleteConsumer(ctx, info.Name) }()
	if info.NumPending == 0 {
		s.done = true
		return nil, nil
	}
	batch, err := reader.Fetch(int(min(info.NumPending, listChunk)), jetstream.FetchMaxWait(time.Second))
	if err != nil {
		return nil, err
	}
	return s.take(batch)
}

// take reads what arrived of a batch. The next read finds any that did not.
func (s *listing) take(batch jetstream.MessageBatch) (chunk []Kept, err error) {
	for msg := range batch.Messages() {
		meta, err := msg.Metadata()
		if err != nil {
			return nil, permanent{err}
		}
		if s.last = meta.Sequence.Stream; s.last > s.end {
			break
		}
		if err := checkFormat(msg.Headers()); errors.Is(err, errNewerFormat) {
			return nil, permanent{err}
		}
		kept, err := readSummary(msg.Headers().Get(headerPage), s.last)
		if err != nil {
			s.queue.log.Warn("passed over a message that is no page", "subject", s.subject, "sequence", s.last, "error", err)
			continue
		}
		chunk = append(chunk, kept)
	}
	s.done = s.last >= s.end
	return chunk, nil
}

func (s *listing) readerConfig() jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		FilterSubject:     s.subject,
		HeadersOnly:       true,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 30 * time.Second,
	}
	switch {
	case s.last > 0:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, s.last+1
	case s.since.After(time.Unix(0, 0)):
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &s.since
	}
	return config
}

// Page returns a kept page. The error is ErrGone if it was evicted or damaged,
// or if its sequence now holds something else. It waits out outages.
func (q *Queue) Page(ctx context.Context, reference *sluicev1.Reference) (*sluicev1.Page, error) {
	page := new(sluicev1.Page)
	err := q.persist(ctx, func(ctx context.Context, l *link) error {
		msg, err := q.find(ctx, l, reference)
		if err == nil {
			_, err = q.unpack(ctx, l, msg.Header, msg.Data, page, new(loan))
		}
		return err
	})
	if isAny(err, errPartsGone, errDamaged) {
		err = fmt.Errorf("%w: %w", ErrGone, err)
	}
	if err != nil {
		return nil, fmt.Errorf("read kept page %d: %w", reference.GetSequence(), err)
	}
	return page, nil
}

func (q *Queue) find(ctx context.Context, l *link, reference *sluicev1.Reference) (*jetstream.RawStreamMsg, error) {
	if reference.GetSequence() == 0 {
		return nil, permanent{ErrGone}
	}
	msg, err := l.raw.GetMsg(ctx, reference.GetSequence())
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, permanent{ErrGone}
	}
	if err != nil {
		return nil, err
	}
	if err := checkFormat(msg.Header); err != nil {
		return nil, permanent{err}
	}
	kept, err := readSummary(msg.Header.Get(headerPage), msg.Sequence)
	if err != nil || kept.Reference.GetFetchedAt() != reference.GetFetchedAt() {
		return nil, permanent{ErrGone}
	}
	return msg, nil
}

// OldestKept returns when RAW's oldest message was published, or zero if it is
// empty. It waits out outages.
func (q *Queue) OldestKept(ctx context.Context) (oldest time.Time, err error) {
	err = q.persist(ctx, func(ctx context.Context, l *link) error {
		info, err := l.raw.Info(ctx)
		if err == nil {
			oldest = firstTime(info.State)
		}
		return err
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("find the oldest kept page: %w", err)
	}
	return oldest, nil
}

func firstTime(state jetstream.StreamState) time.Time {
	if state.Msgs == 0 {
		return time.Time{}
	}
	return state.FirstTime
}
