package queue

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// headerRoom is the share of a NATS message that is set aside for headers.
const headerRoom = 2048

// PublishPage returns once RAW has stored the page. It waits out outages and
// wipes until ctx ends, so any other error is permanent.
//
// A page is known by its task and place: a second one is dropped, here or by
// the loader, whatever it holds. A second read needs a new attempt.
func (q *Queue) PublishPage(ctx context.Context, page *sluicev1.Page) error {
	kind, header := kindRedo, nats.Header{}
	page.Received = nil
	if page.GetMode() == sluicev1.Mode_MODE_LIVE {
		kind = kindRaw
		header.Set(headerPage, summarize(page))
	}
	subject := q.names.subject(kind, page.GetTask().GetPipeline(), page.GetTask().GetName())
	if err := q.publish(ctx, subject, messageID(subject, page.GetPlace()), header, page, nil); err != nil {
		return fmt.Errorf("publish page: %w", err)
	}
	return nil
}

// PublishBatches is PublishPage for the batches of a page, and also waits while
// ROWS is full. A batch is known by its task, place and number. It spoils their rows.
func (q *Queue) PublishBatches(ctx context.Context, page *sluicev1.Page, batches []*sluicev1.Batch) error {
	if len(batches) == 1 && len(page.GetReceived()) > 0 {
		return q.publishBatch(ctx, dropQuotes(batches[0]), page.GetReceived())
	}
	for _, batch := range batches {
		if err := q.publishBatch(ctx, batch, nil); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) publishBatch(ctx context.Context, batch *sluicev1.Batch, enclosure []byte) error {
	subject := q.names.subject(kindRows, batch.GetTask().GetPipeline(), batch.GetTask().GetName())
	id := fmt.Sprintf("%s/%d", messageID(subject, batch.GetPlace()), batch.GetNumber())
	if err := q.publish(ctx, subject, id, nats.Header{}, batch, enclosure); err != nil {
		return fmt.Errorf("publish batch: %w", err)
	}
	return nil
}

// messageID owes nothing to content, or NATS would drop the second A of A, B, A.
func messageID(subject string, p *sluicev1.Place) string {
	return fmt.Sprintf("%s/%d-%d/%d-%d-%d", subject, p.GetRun(), p.GetRunStart(), p.GetSegment(), p.GetAttempt(), p.GetPage())
}

func (q *Queue) publish(ctx context.Context, subject, id string, header nats.Header, message proto.Message, enclosure []byte) error {
	body, err := encode(message, enclosure)
	if err != nil {
		return err
	}
	defer buffers.Give(body)
	header.Set(headerFormat, strconv.Itoa(format))
	parts := splitter{queue: q, id: id, body: body}
	return q.persist(ctx, func(ctx context.Context, l *link) (err error) {
		msg := &nats.Msg{Subject: subject, Header: header, Data: body}
		header.Del(headerSplit)
		room := q.room(l)
		split := len(body) > room
		if (split || !q.names.is(kindRows, subject)) && !l.keeps(len(body)) {
			return permanent{fmt.Errorf("it takes %d bytes compressed, and %s keeps only %d. Raise --keep-bytes", len(body), q.names.raw, l.rawBytes)}
		}
		if split {
			header.Set(headerSplit, "true")
			if msg.Data, err = parts.store(ctx, l, room); err != nil {
				return err
			}
		}
		_, err = q.store(ctx, msg, id)
		return err
	})
}

// room is the largest body that goes as one message.
func (q *Queue) room(l *link) int {
	limit := q.conn.MaxPayload()
	if l.rowsBytes > 0 {
		limit = min(limit, l.rowsBytes/2)
	}
	return max(int(limit)-headerRoom, headerRoom)
}

// keeps reports whether RAW can hold a body without evicting its own first part.
func (l *link) keeps(size int) bool {
	return l.rawBytes <= 0 || int64(size+size/16+headerRoom) <= l.rawBytes
}

// store makes one try at publishing, and returns the message's sequence.
func (q *Queue) store(ctx context.Context, msg *nats.Msg, id string) (uint64, error) {
	ack, err := q.js.PublishMsg(ctx, msg, jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
	switch {
	case err == nil:
		return ack.Sequence, nil
	case tooLarge(err), isAny(err, nats.ErrMaxPayload):
		return 0, permanent{fmt.Errorf("%w. Raise the limit on message size in NATS", err)}
	case isAny(err, jetstream.ErrNoStreamResponse):
		q.checkSoon()
	}
	return 0, err
}
