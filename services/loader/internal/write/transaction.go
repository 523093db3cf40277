package write

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// method is how much a transaction takes for granted. One that presumes wrongly
// is tried again as ordinary, and an ordinary one that fails on its data as isolating.
type method uint8

const (
	ordinary     method = iota // that the server takes every record
	presumeNew                 // also that no key is known
	presumeKnown               // also that every key is, and was last seen earlier
	isolating                  // nothing
)

// transaction is one try at committing a batch.
type transaction struct {
	batch *sluicev1.Batch
	sheet *sheet
	how   method

	conn   *pgx.Conn
	buffer *copyBuffer
	// swept is the condition under which an earlier sweep covers a row.
	swept string

	witness store.Witness
	// habit starts as the run's, and ends as what this batch suggests for the next.
	habit habit
}

// lockPatience is how long a batch waits for a lock before it is handed back.
const lockPatience = "1s"

var buffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func (tx *transaction) run(ctx context.Context, db *store.DB) (receipt store.Receipt, err error) {
	sightings := tx.sheet.sightings()
	conn, err := db.Acquire(ctx)
	if err != nil {
		return receipt, err
	}
	defer conn.Release()
	tx.conn, tx.buffer = conn.Conn(), buffers.Get().(*copyBuffer)
	defer buffers.Put(tx.buffer)
	defer tx.rollBack(ctx)

	unfilled, err := tx.begin(ctx)
	if err != nil {
		return receipt, err
	}
	if tx.how == isolating {
		err = tx.isolate(ctx, sightings)
	} else {
		err = tx.apply(ctx, tx.sheet, sightings)
	}
	if err == nil {
		err = tx.noteChanges(ctx, sightings)
	}
	if err != nil {
		return receipt, err
	}
	tx.habit.how = suitingMethod(tx.batch, sightings)
	receipt = tx.receipt(sightings)
	return receipt, tx.commit(ctx, receipt, unfilled)
}

// rollBack ends the transaction if it is still open. The pool discards a connection on which that fails.
func (tx *transaction) rollBack(ctx context.Context) {
	if tx.conn.PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = tx.conn.Exec(ctx, "rollback")
	}
}

// begin admits the batch and checks its tables, in one round trip. It returns
// the tables that are not yet known to have rows.
//
// The planner is held to lookups by index. Its statistics lag far behind a
// table that is being filled, and a scan for each batch would be quadratic.
func (tx *transaction) begin(ctx context.Context) (unfilled []*table.Table, err error) {
	tables := append([]*table.Table{tx.sheet.table}, tx.sheet.table.Children...)
	checks := make([]table.Check, len(tables))
	var wanted bool

	opening := &pgx.Batch{}
	opening.Queue("begin isolation level read committed")
	opening.Queue(`select set_config('lock_timeout', $2, true), set_config('idle_in_transaction_session_timeout', '10s', true),
		set_config('jit', 'off', true), set_config('enable_hashjoin', $1, true), set_config('enable_mergejoin', $1, true),
		set_config('enable_seqscan', $1, true)`, fmt.Sprint(!tx.sheet.table.Indexed), lockPatience)
	store.QueueAdmit(opening, tx.batch, &wanted)
	for i, t := range tables {
		t.QueueCheck(opening, &checks[i])
	}
	if err := tx.conn.SendBatch(ctx, opening).Close(); err != nil {
		return nil, err
	}
	if !wanted {
		return nil, ErrUnwanted
	}
	for i, check := range checks {
		if !check.Fresh {
			return nil, errStale
		}
		if !check.Filled && tables[i].Exists {
			unfilled = append(unfilled, tables[i])
		}
	}
	if tx.swept = "false"; tx.batch.GetMode() == sluicev1.Mode_MODE_REPLAY {
		tx.swept, err = tx.sheet.table.Swept(ctx, tx.conn)
	}
	return unfilled, err
}

func (tx *transaction) commit(ctx context.Context, receipt store.Receipt, unfilled []*table.Table) error {
	closing := &pgx.Batch{}
	store.QueueReceipt(closing, tx.batch, receipt)
	for _, t := range unfilled {
		t.QueueFilled(closing)
	}
	closing.Queue("commit")
	err := tx.conn.SendBatch(ctx, closing).Close()
	if store.SecondReceipt(err) {
		return ErrUnwanted
	}
	return err
}

// wrote notes that a statement has written a sighting's row.
func (tx *transaction) wrote(s *sheet, g *sighting, by action) {
	if by == insert || by == restore {
		g.outcome = inserted
	} else if g.outcome != inserted {
		g.outcome = updated
	}
	if by&(rewrite|compare) != 0 && !g.stored.inScope {
		s.warnf("rows of %s were in another scope, and have moved to this one. If each scope has its own keys, add the scope's columns to key", s.table)
	}
	if tx.witness != nil || s != tx.sheet || by&(insert|rewrite|compare) == 0 || tx.batch.GetMode() != sluicev1.Mode_MODE_LIVE {
		return
	}
	tx.witness = store.Witness{}
	for i, wire := range cells(g.tuple) {
		if slot := s.Slots[i]; wire != nil && (i < len(s.table.Key) || slot.Name == table.FetchedAt) {
			tx.witness[slot.Name] = slot.Type.Format(wire)
		}
	}
}

func (tx *transaction) receipt(sightings []*sighting) store.Receipt {
	r := store.Receipt{Witness: tx.witness, Keys: tx.sheet.keyTexts(sightings)}
	counts := map[outcome]*int64{skipped: &r.Skipped, unchanged: &r.Unchanged, inserted: &r.Inserted, updated: &r.Updated}
	for _, g := range sightings {
		before := len(r.Rejects)
		r.Rejects = tx.sheet.appendRejects(r.Rejects, g)
		if !isRejected(g) && slices.ContainsFunc(r.Rejects[before:], func(reject store.Reject) bool { return reject.Column == "" }) {
			tx.sheet.warnf("some lines of exploded arrays were rejected. See them with: sluice rejects")
		}
		if r.Fetched++; !isRejected(g) {
			*counts[g.outcome]++
		} else if r.Rejected++; g.key == nil {
			r.Unkeyed++
		}
	}
	for _, reject := range r.Rejects {
		if reject.Column != "" {
			tx.sheet.warnf("some values did not fit %s, and were left NULL. See them with: sluice rejects", reject.Column)
		}
	}
	if tx.batch.GetGone() {
		tx.sheet.warnf("some pages expired during the replay, and were not loaded")
	}
	r.Warnings = tx.sheet.warnings
	return r
}

// appendRejects appends what did not load of a sighting and its lines. The
// misfits of a row that was not written were reported when it was.
func (s *sheet) appendRejects(rejects []store.Reject, g *sighting) []store.Reject {
	if isRejected(g) {
		record, hash := cell.Payload(g.row), g.row.GetHash()
		if g.row.GetReject() != "" {
			sum := sha256.Sum256(g.row.GetText())
			record, hash = g.row.GetText(), sum[:]
		}
		return append(rejects, store.Reject{Hash: hash, Key: s.keyText(g), Reason: g.rejection, Content: record})
	}
	if g.outcome == inserted || g.outcome == updated {
		rejects = append(rejects, g.misfits...)
	}
	for c, lines := range g.lines {
		for _, line := range lines {
			rejects = s.children[c].appendRejects(rejects, line)
		}
	}
	return rejects
}
