package write

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// copying is a binary COPY that has yet to be sent.
type copying struct {
	table, columns string
	shares         []share
}

// share is what one sheet has for a COPY.
type share struct {
	sightings []*sighting
	// appendRow appends a row's number of cells, and those.
	appendRow func(dst []byte, g *sighting) []byte
	// witnessed has its first row noted as written, if the table takes all the rows.
	witnessed bool
}

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	// copyChunk is the most that pgconn sends in one message.
	copyChunk = 64<<10 - 5

	// unbuffered is the most rows that are copied one at a time. PostgreSQL takes time
	// quadratic in its first thousand rows to set up the buffer of a COPY, which only
	// more than these repay. A volatile condition is the one way to do without it.
	unbuffered = 2000
)

// copyInto puts off some rows for a table's columns until the next flush.
// Tables are copied into in the order in which they were first named.
func (tx *transaction) copyInto(ctx context.Context, table, columns string, rows share) error {
	if i := slices.IndexFunc(tx.unsent, func(c *copying) bool { return c.table == table }); i >= 0 {
		if c := tx.unsent[i]; c.columns == columns {
			c.shares = append(c.shares, rows)
			return nil
		}
		if err := tx.flush(ctx); err != nil {
			return err
		}
	}
	tx.unsent = append(tx.unsent, &copying{table, columns, []share{rows}})
	return nil
}

// copyIn inserts the sightings' rows, by the next flush at the latest.
func (tx *transaction) copyIn(ctx context.Context, e *encoder, sightings []*sighting) error {
	if len(sightings) == 0 {
		return nil
	}
	for _, g := range sightings {
		g.outcome = inserted
	}
	err := tx.copyInto(ctx, e.table.Ident(), e.columns(), share{sightings: sightings, witnessed: true,
		appendRow: func(dst []byte, g *sighting) []byte {
			return e.appendTuple(be.AppendUint16(dst, uint16(len(e.Slots))), g)
		}})
	if err == nil && tx.how == isolating { // a refusal must be laid to these rows
		return tx.flush(ctx)
	}
	return err
}

// send encodes rows while the server reads those before them, so they are never all in memory.
func (c *copying) send(ctx context.Context, conn *pgconn.PgConn) error {
	sql, rows := fmt.Sprintf("copy %s (%s) from stdin (format binary)", c.table, c.columns), 0
	for _, s := range c.shares {
		rows += len(s.sightings)
	}
	if rows <= unbuffered {
		sql += " where random() is not null"
	}
	data, pipe := io.Pipe()
	var encoding sync.WaitGroup
	encoding.Go(func() { pipe.CloseWithError(c.encode(pipe)) })
	done, err := conn.CopyFrom(ctx, data, sql)
	data.CloseWithError(err)
	encoding.Wait()
	if err != nil || done.RowsAffected() != int64(rows) { // a trigger may drop some
		return err
	}
	for _, s := range c.shares {
		if g := s.sightings[0]; s.witnessed {
			s.appendRow(nil, g) // to set its tuple again
			g.wrote(insert)
		}
	}
	return nil
}

func (c *copying) encode(to io.Writer) error {
	w, row := bufio.NewWriterSize(to, copyChunk), []byte(nil)
	_, _ = w.WriteString(copyHeader) // Flush returns any error
	for _, s := range c.shares {
		for _, g := range s.sightings {
			row = s.appendRow(row[:0], g)
			if _, err := w.Write(row); err != nil {
				return err
			}
		}
	}
	_, _ = w.WriteString(copyTrailer)
	return w.Flush()
}

// flush sends what has been put off.
func (tx *transaction) flush(ctx context.Context) error {
	unsent := tx.unsent
	tx.unsent = nil
	for _, c := range unsent {
		if err := c.send(ctx, tx.conn.PgConn()); err != nil {
			return err
		}
	}
	return nil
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
