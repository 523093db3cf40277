package write

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/spare"
)

// copying is a binary COPY that has yet to be sent.
type copying struct {
	table, columns string
	data           []byte
	rows           int
	// witnesses are noted as written if the table takes all the rows.
	witnesses []*sighting
}

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"

	// unbuffered is the most rows that are copied one at a time. PostgreSQL takes time
	// quadratic in its first thousand rows to set up the buffer of a COPY, which only
	// more than these repay. A volatile condition is the one way to do without it.
	unbuffered = 2000
)

var spareData = spare.Slices[byte]{Most: 16 << 20}

// copyInto returns the COPY that is to take more rows for a table's columns.
// A table's first comes before those of its children, and so do all its rows.
func (tx *transaction) copyInto(ctx context.Context, table, columns string) (*copying, error) {
	if i := slices.IndexFunc(tx.unsent, func(c *copying) bool { return c.table == table }); i >= 0 {
		if tx.unsent[i].columns == columns {
			return tx.unsent[i], nil
		}
		if err := tx.flush(ctx); err != nil {
			return nil, err
		}
	}
	c := &copying{table: table, columns: columns, data: append(spareData.Take(0), copyHeader...)}
	tx.unsent = append(tx.unsent, c)
	return c, nil
}

// copyIn inserts the sightings' rows, by the next flush at the latest.
func (tx *transaction) copyIn(ctx context.Context, e *encoder, sightings []*sighting) error {
	if len(sightings) == 0 {
		return nil
	}
	c, err := tx.copyInto(ctx, e.table.Ident(), e.columns())
	if err != nil {
		return err
	}
	if c.rows == 0 { // room for every batch, each value being there twice
		c.data = slices.Grow(c.data, len(tx.sheets)*2*textSize(sightings))
	}
	for _, g := range sightings {
		c.data = e.appendTuple(be.AppendUint16(c.data, uint16(len(e.Slots))), g)
		g.outcome = inserted
	}
	c.rows, c.witnesses = c.rows+len(sightings), append(c.witnesses, sightings[0])
	if tx.how == isolating { // a refusal must be laid to these rows
		return tx.flush(ctx)
	}
	return nil
}

func textSize(sightings []*sighting) (size int) {
	for _, g := range sightings {
		size += len(g.row.GetText())
	}
	return size
}

func (c *copying) send(ctx context.Context, conn *pgconn.PgConn) error {
	sql := fmt.Sprintf("copy %s (%s) from stdin (format binary)", c.table, c.columns)
	if c.rows <= unbuffered {
		sql += " where random() is not null"
	}
	done, err := conn.CopyFrom(ctx, bytes.NewReader(append(c.data, copyTrailer...)), sql)
	if err == nil && done.RowsAffected() == int64(c.rows) { // else a trigger has dropped some
		for _, g := range c.witnesses {
			g.wrote(insert)
		}
	}
	return err
}

// flush sends what has been put off.
func (tx *transaction) flush(ctx context.Context) error {
	defer tx.discardUnsent()
	for _, c := range tx.unsent {
		if err := c.send(ctx, tx.conn.PgConn()); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) discardUnsent() {
	for _, c := range tx.unsent {
		spareData.Give(c.data)
	}
	tx.unsent = nil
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
