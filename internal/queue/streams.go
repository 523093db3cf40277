package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	defaultKeep      = 30 * 24 * time.Hour
	defaultKeepBytes = 16 << 30
	leastKeepBytes   = 1 << 20
	rowsBytes        = 256 << 20

	// duplicateWindow covers a publish that is tried again, and a page's second delivery.
	// It is short because NATS reads that much of a stream each time that it starts.
	// A later duplicate is stored, and refused by its receipt.
	duplicateWindow = 15 * time.Second

	// ackWait is how long a dead worker's message waits for another.
	ackWait = 6 * time.Second

	// The keys of the streams' metadata.
	metaID       = "sluice.id"
	metaDatabase = "sluice.database"
	metaOversize = "sluice.oversize"
)

// streams are the two streams and their consumers, as found at one moment.
type streams struct {
	id                  string
	raw, rows           jetstream.Stream
	normalizer, loader  jetstream.Consumer
	rawBytes, rowsBytes int64 // their limits
}

// ensureStreams makes whatever is missing, and binds the streams to the
// database. Any number of processes may do so at once.
func (q *Queue) ensureStreams(ctx context.Context, adopt bool) (s streams, err error) {
	// ROWS is first, since RAW's default size takes what room is left.
	if s.rows, err = q.ensureStream(ctx, q.rowsConfig(), true, adopt); err != nil {
		return s, err
	}
	if s.raw, err = q.ensureStream(ctx, q.rawConfig(), q.config.KeepBytes == 0, adopt); err != nil {
		return s, err
	}
	if s.normalizer, err = ensureConsumer(ctx, s.raw, normalizer, q.names.all(kindRaw), q.names.all(kindRedo)); err != nil {
		return s, err
	}
	if s.loader, err = ensureConsumer(ctx, s.rows, loader); err != nil {
		return s, err
	}
	raw, rows := s.raw.CachedInfo().Config, s.rows.CachedInfo().Config
	s.id, s.rawBytes, s.rowsBytes = raw.Metadata[metaID], raw.MaxBytes, rows.MaxBytes
	return s, nil
}

func (q *Queue) rawConfig() jetstream.StreamConfig {
	keep := cmp.Or(q.config.Keep, defaultKeep)
	return jetstream.StreamConfig{
		Name:        q.names.raw,
		Description: "Sluice: pages as received, kept for replay",
		Subjects:    []string{q.names.all(kindRaw), q.names.all(kindRedo), q.names.parts},
		Retention:   jetstream.LimitsPolicy,
		Discard:     jetstream.DiscardOld,
		MaxAge:      keep,
		MaxBytes:    cmp.Or(q.config.KeepBytes, defaultKeepBytes),
		Duplicates:  min(duplicateWindow, keep),
		Metadata:    map[string]string{metaID: rand.Text()},
	}
}

// rowsConfig asks for four times the size of ROWS, and revise cuts down what
// is granted. That leaves a small server most of its room for RAW.
func (q *Queue) rowsConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        q.names.rows,
		Description: "Sluice: batches that wait for a loader",
		Subjects:    []string{q.names.all(kindRows)},
		Retention:   jetstream.WorkQueuePolicy,
		Discard:     jetstream.DiscardNew,
		MaxBytes:    4 * rowsBytes,
		Metadata:    map[string]string{metaID: rand.Text(), metaOversize: "true"},
		Duplicates:  duplicateWindow,
	}
}

// ensureStream finds a stream, or else makes it from fresh, and revises it.
func (q *Queue) ensureStream(ctx context.Context, fresh jetstream.StreamConfig, mayShrink, adopt bool) (jetstream.Stream, error) {
	stream, err := q.js.Stream(ctx, fresh.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if stream, err = q.createStream(ctx, fresh, mayShrink); err != nil {
			stream, err = q.rivalStream(ctx, fresh.Name, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("set up stream %s: %w", fresh.Name, err)
	}
	found := stream.CachedInfo().Config
	wanted, err := q.revise(found, adopt)
	if err != nil || reflect.DeepEqual(found, wanted) {
		return stream, err
	}
	if stream, err = q.js.UpdateStream(ctx, wanted); err != nil {
		return nil, fmt.Errorf("update stream %s: %w", fresh.Name, err)
	}
	return stream, nil
}

// createStream comes down from the default size and replicas to what the
// server accepts, since a client cannot ask it how much room it has.
func (q *Queue) createStream(ctx context.Context, config jetstream.StreamConfig, mayShrink bool) (jetstream.Stream, error) {
	config.Storage = jetstream.FileStorage
	config.Replicas = cmp.Or(q.config.Replicas, 3)
	if q.config.Database != "" {
		config.Metadata[metaDatabase] = q.config.Database
	}
	for {
		stream, err := q.js.CreateStream(ctx, config)
		switch {
		case hasCode(err, codeNotClustered) && q.config.Replicas == 0 && config.Replicas > 1:
			config.Replicas = 1
		case noRoom(err) && mayShrink && config.MaxBytes > leastKeepBytes:
			config.MaxBytes /= 2
		default:
			return stream, err
		}
	}
}

// rivalStream finds the stream of a process that came first and took the name
// or the room, and otherwise returns failure. A cluster reserves a name a
// moment before the stream shows.
func (q *Queue) rivalStream(ctx context.Context, name string, failure error) (jetstream.Stream, error) {
	if errors.Is(failure, jetstream.ErrStreamNameAlreadyInUse) {
		return backoff.RetryWithData(func() (jetstream.Stream, error) { return q.js.Stream(ctx, name) }, delays(ctx))
	}
	if stream, err := q.js.Stream(ctx, name); err == nil {
		return stream, nil
	}
	return nil, failure
}

// revise returns a stream's settings as this process wants them.
func (q *Queue) revise(config jetstream.StreamConfig, adopt bool) (jetstream.StreamConfig, error) {
	config.Metadata = maps.Clone(config.Metadata)
	if config.Metadata[metaID] == "" {
		return config, permanent{fmt.Errorf("the stream %s was not made by Sluice. Use another --namespace", config.Name)}
	}
	if ours, bound := q.config.Database, config.Metadata[metaDatabase]; ours != "" && bound != ours {
		if bound != "" && !adopt {
			return config, permanent{fmt.Errorf("%w: %s is bound to database %s, and this is %s. Use another --namespace, "+
				"or --adopt-streams if this database replaces that one, as after a restore", errOtherDatabase, config.Name, bound, ours)}
		}
		config.Metadata[metaDatabase] = ours
	}
	if config.Metadata[metaOversize] != "" {
		delete(config.Metadata, metaOversize)
		config.MaxBytes /= 4
	}
	if !q.insists(config) {
		return config, nil
	}
	config.Replicas = cmp.Or(q.config.Replicas, config.Replicas)
	if config.Name == q.names.raw {
		config.MaxBytes = cmp.Or(q.config.KeepBytes, config.MaxBytes)
		if q.config.Keep != 0 {
			config.MaxAge, config.Duplicates = q.config.Keep, min(duplicateWindow, q.config.Keep)
		}
	}
	return config, nil
}

// insists reports whether this process's limits go over a stream's own. They
// do for its first seconds on that stream: long enough to outlast an update
// that crossed its own, since JetStream has no compare-and-set for settings,
// and not so long that processes with different flags fight through a rollout.
func (q *Queue) insists(config jetstream.StreamConfig) bool {
	id := config.Metadata[metaID]
	if q.met[config.Name].id != id {
		q.met[config.Name] = meeting{id: id, at: time.Now()}
	}
	return time.Since(q.met[config.Name].at) < 3*checkInterval
}

// meeting is when this process first saw one incarnation of a stream.
type meeting struct {
	id string
	at time.Time
}

func ensureConsumer(ctx context.Context, stream jetstream.Stream, name string, subjects ...string) (jetstream.Consumer, error) {
	consumer, err := stream.Consumer(ctx, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable:        name,
			FilterSubjects: subjects,
			AckPolicy:      jetstream.AckExplicitPolicy,
			AckWait:        ackWait,
			MaxDeliver:     -1, // past a limit, a message would keep its space and show in no backlog
			MaxAckPending:  -1, // one task's failing messages would take every slot
			MaxWaiting:     8192,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("set up consumer %s: %w", name, err)
	}
	return consumer, nil
}
