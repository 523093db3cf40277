package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

const (
	postTimeout = 8 * time.Second
	// lease outlasts a post. It is how long alerts wait after their sender was killed.
	lease = postTimeout + 4*time.Second
	// patience is the longest that a sender waits for its next post. It covers Slack's rate, and the first two pauses.
	patience = 1200 * time.Millisecond

	firstPause, longestPause = 500 * time.Millisecond, 5 * time.Minute
	// longestBlock bounds what a receiver can ask for.
	longestBlock = time.Hour
	// refusalsBorne is how often an alert is offered to a receiver that objects to it, and so holds up those behind it.
	refusalsBorne = 3
	// mostInDigest is how many alerts are read to fill one message.
	mostInDigest = 50
)

// deliver sends a receiver's alerts until none is left, or the next must wait.
// early makes the first try at once, however many have failed before.
func (w *Watcher) deliver(ctx context.Context, p *pipeline.Pipeline, to *pipeline.Receiver, early bool) {
	s := services[to.Service]
	box := store.Box{
		Pipeline: p.Name, Receiver: to.Name, Address: crc32.ChecksumIEEE([]byte(w.db.ID + string(to.URL))), Posts: s.posts, Period: s.period,
	}
	var failure error
	for ctx.Err() == nil {
		letters, wait, err := w.db.Take(ctx, box, mostInDigest, lease, early)
		w.warn(ctx, "could not read the outbox", err)
		if len(letters) > 0 {
			failure, early = w.post(ctx, box, to, letters), false
			continue
		}
		if err != nil || wait == 0 || wait > patience {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	if failure != nil {
		w.log.Warn("could not send an alert, which waits to be tried again", "pipeline", p.Name, "receiver", to.Name, "error", failure)
	}
}

// post sends one message of leased letters, and returns why they are still waiting, if they are.
func (w *Watcher) post(ctx context.Context, box store.Box, to *pipeline.Receiver, letters []store.Letter) error {
	alerts := make([]store.Alert, len(letters))
	for i, letter := range letters {
		alerts[i] = letter.Alert
	}
	done, err := send(ctx, to, alerts)
	outcome, setback := "sent", store.Setback{}
	if f, ok := errors.AsType[*failure](err); ok {
		outcome, done, setback = "failed", 0, store.Setback{Error: f.reason, Pause: pause(letters[0].Failures), Block: min(f.block, longestBlock)}
		if f.objects && letters[0].Failures+1 >= refusalsBorne {
			w.log.Warn("gave up on an alert that its receiver refuses", "pipeline", box.Pipeline, "receiver", to.Name, "alert", headline(alerts[0]), "error", err)
			done, setback, err = 1, store.Setback{}, nil
		}
	}
	w.posts.WithLabelValues(box.Pipeline, to.Name, outcome).Inc()

	// What was sent is noted even by a process that is stopping, or it would be sent again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	w.warn(ctx, "could not update the outbox", w.db.Settle(ctx, box, letters, done, setback))
	return err
}

func pause(failures int) time.Duration { return min(firstPause<<min(failures, 20), longestPause) }

// send makes one try at one message, and returns how many of the alerts it held. Its error is a *failure.
func send(ctx context.Context, to *pipeline.Receiver, alerts []store.Alert) (used int, err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	s := services[to.Service]
	if to.Service == pipeline.Webhook {
		alerts = alerts[:1] // a program reads them
	}
	text, used := compose(alerts, s.size, s.escape)
	if err := s.send(ctx, to, message{alerts: alerts[:used], text: text, at: time.Now()}); err != nil {
		return used, discreet(ctx, to, err)
	}
	return used, nil
}

const eventTrial pipeline.Event = "test"

// Try sends a receiver a message that only shows that it works. It needs no
// database, and its error holds no secret.
func Try(ctx context.Context, p *pipeline.Pipeline, to *pipeline.Receiver) error {
	_, err := send(ctx, to, []store.Alert{{ID: rand.Text(), Event: eventTrial, Pipeline: p.Name, At: time.Now().UTC()}})
	return err
}
