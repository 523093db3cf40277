package write

import (
	"bytes"
	"context"
	"fmt"
	"sync"
)

// unsent is what a transaction puts off until its next statement, since no
// answer is needed. So the new rows of all its batches can share one COPY.
type unsent struct {
	// entries add keys to ledgers.
	entries []statement
	// data is so many rows for a binary COPY into a table's columns.
	into string
	data []byte
	rows int
	// copied are to be called if the table takes them all.
	copied []func()
}

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"

	// unbuffered is the most rows that are copied one at a time. PostgreSQL takes time
	// quadratic in its first thousand rows to set up the buffer of a COPY, which only
	// more than these repay. A volatile condition is the one way to do without it.
	unbuffered = 2000
)

var unsents = sync.Pool{New: func() any { return new(unsent) }}

func newUnsent() *unsent { return unsents.Get().(*unsent) }

func (u *unsent) reset() { *u = unsent{data: u.data[:0]} }

func (u *unsent) release() {
	u.reset()
	unsents.Put(u)
}

// copyIn inserts the sightings' rows, by the next flush at the latest.
func (tx *transaction) copyIn(ctx context.Context, e *encoder, sightings []*sighting) error {
	if len(sightings) == 0 {
		return nil
	}
	u, into := tx.unsent, fmt.Sprintf("%s (%s)", e.table.Ident(), e.columns())
	if u.rows > 0 && u.into != into {
		if err := tx.flush(ctx); err != nil {
			return err
		}
	}
	if u.rows == 0 {
		u.into, u.data = into, append(u.data, copyHeader...)
	}
	for _, g := range sightings {
		u.data = e.appendTuple(be.AppendUint16(u.data, uint16(len(e.Slots))), g)
		g.outcome = inserted
	}
	u.rows += len(sightings)
	u.copied = append(u.copied, func() { e.wrote(sightings[0], insert) })
	if tx.how == isolating { // a refusal must be laid to these rows
		return tx.flush(ctx)
	}
	return nil
}

// flush sends what has been put off.
func (tx *transaction) flush(ctx context.Context) error {
	u, conn := tx.unsent, tx.conn.PgConn()
	defer u.reset()
	if err := execute(ctx, conn, u.entries...); err != nil || u.rows == 0 {
		return err
	}
	sql := "copy " + u.into + " from stdin (format binary)"
	if u.rows <= unbuffered {
		sql += " where random() is not null"
	}
	done, err := conn.CopyFrom(ctx, bytes.NewReader(append(u.data, copyTrailer...)), sql)
	if err == nil && done.RowsAffected() == int64(u.rows) { // else a trigger has dropped some
		for _, copied := range u.copied {
			copied()
		}
	}
	return err
}

// execute runs statements, after what has been put off.
func (tx *transaction) execute(ctx context.Context, statements ...statement) error {
	if len(statements) == 0 {
		return nil
	}
	if err := tx.flush(ctx); err != nil {
		return err
	}
	return execute(ctx, tx.conn.PgConn(), statements...)
}
