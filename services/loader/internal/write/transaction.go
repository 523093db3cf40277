package write

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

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

// transaction is one try at committing some batches of a run.
type transaction struct {
	table  *table.Table
	sheets []*sheet
	how    method

	conn *pgx.Conn
	// unsent are put off until the next statement, so that all the batches can share them.
	unsent []*copying
	// opened says that it holds its tables.
	opened bool
	// swept is the condition under which an earlier sweep covers a row.
	swept string
	// habit starts as the run's, and ends as what these batches suggest for the next.
	habit habit
}

// patience is how long the transaction waits for a row. Several batches lock
// their keys in no one order, so they give way before a lone one would, and
// before the server would look for a deadlock.
func (tx *transaction) patience() string {
	if len(tx.sheets) > 1 {
		return "250ms"
	}
	return "1s"
}

func (tx *transaction) run(ctx context.Context, db *store.DB) (receipts []store.Receipt, err error) {
	if slices.ContainsFunc(tx.sheets, func(s *sheet) bool { return s.table != tx.table }) {
		return nil, errStale
	}
	conn, err := db.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	tx.conn = conn.Conn()
	defer tx.rollBack(ctx)

	unfilled, err := tx.begin(ctx)
	if err != nil {
		return nil, err
	}
	tx.opened = true
	if err := tx.applyAll(ctx); err != nil {
		return nil, err
	}
	for _, s := range tx.sheets {
		if err := tx.noteChanges(ctx, s, s.all); err != nil {
			return nil, err
		}
	}
	if err := tx.flush(ctx); err != nil {
		return nil, err
	}
	var all []*sighting
	for _, s := range tx.sheets {
		receipts, all = append(receipts, s.receipt(s.all)), append(all, s.all...)
	}
	tx.habit.how = suitingMethod(tx.mode(), all)
	return receipts, tx.commit(ctx, receipts, unfilled)
}

func (tx *transaction) applyAll(ctx context.Context) error {
	if tx.mayJoin() {
		return tx.applyJoined(ctx)
	}
	apply := tx.apply
	if tx.how == isolating {
		apply = tx.isolate
	}
	for _, s := range tx.sheets {
		if err := apply(ctx, s, s.all); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) mode() sluicev1.Mode { return tx.sheets[0].batch.GetMode() }

// rollBack ends the transaction if it is still open. The pool discards a connection on which that fails.
func (tx *transaction) rollBack(ctx context.Context) {
	if tx.conn.PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = tx.conn.Exec(ctx, "rollback")
	}
}

// begin admits the batches and checks their tables, in one round trip. It returns
// the tables that are not yet known to have rows.
//
// The planner is held to lookups by index. Its statistics lag far behind a
// table that is being filled, and a scan for each batch would be quadratic.
func (tx *transaction) begin(ctx context.Context) (unfilled []*table.Table, err error) {
	tables := append([]*table.Table{tx.table}, tx.table.Children...)
	checks := make([]table.Check, len(tables))
	var batches []*sluicev1.Batch
	for _, s := range tx.sheets {
		batches = append(batches, s.batch)
	}
	var wanted bool

	opening := &pgx.Batch{}
	opening.Queue("begin isolation level read committed")
	opening.Queue(`select set_config('lock_timeout', '1s', true), set_config('idle_in_transaction_session_timeout', '10s', true),
		set_config('jit', 'off', true), set_config('enable_hashjoin', $1, true), set_config('enable_mergejoin', $1, true),
		set_config('enable_seqscan', $1, true)`, fmt.Sprint(!tx.table.Indexed))
	store.QueueAdmit(opening, &wanted, batches...)
	for i, t := range tables {
		t.QueueCheck(opening, &checks[i])
	}
	opening.Queue(lockTimeout(tx.patience()).sql) // only now, as each loader holds the table for a while to bind it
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
	if tx.swept = "false"; tx.mode() == sluicev1.Mode_MODE_REPLAY {
		tx.swept, err = tx.table.Swept(ctx, tx.conn)
	}
	return unfilled, err
}

func (tx *transaction) commit(ctx context.Context, receipts []store.Receipt, unfilled []*table.Table) error {
	closing := &pgx.Batch{}
	for i, s := range tx.sheets {
		store.QueueReceipt(closing, s.batch, receipts[i])
	}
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
