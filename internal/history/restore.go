package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/parquet"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// Shelf is the archived partitions of one history table.
type Shelf struct {
	db   *store.DB
	book *book
}

// Archived is a partition that has a file. Its JSON is part of the command line's output.
type Archived struct {
	Table   string `json:"table"`
	Period  string `json:"period"`
	Rows    int64  `json:"rows"`
	Archive string `json:"archive"`
	// Restored reports that it is back in its table, where keep leaves it alone.
	Restored bool `json:"restored"`
}

// FindShelf takes the name of an incremental or full table, with or without its schema.
func FindShelf(ctx context.Context, db *store.DB, name string) (*Shelf, error) {
	rows, _ := db.Query(ctx, `select array[schema_name, table_name], source, form, every, timezone from sluice.histories
		where form <> 'chain' and relation = to_regclass(format('%I.%I', schema_name, table_name)) order by 1`)
	books, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (b *book, err error) {
		b = &book{}
		var zone string
		if err = row.Scan((*[]string)(&b.name), &b.sourceName, &b.form, &b.every, &zone); err == nil {
			b.zone, err = time.LoadLocation(zone)
		}
		return b, err
	})
	if err != nil {
		return nil, err
	}
	var found []*book
	for _, b := range books {
		if name == b.name[1] || name == b.String() {
			found = append(found, b)
		}
	}
	names := func(books []*book) string {
		return table.Join(books, ", ", func(_ int, b *book) string { return b.String() })
	}
	switch len(found) {
	case 0:
		return nil, refuse("%q is not an incremental or full history table. The database has: %s", name, cmp.Or(names(books), "none"))
	case 1:
		return &Shelf{db, found[0]}, nil
	default:
		return nil, refuse("%q could be any of %s. Give its schema too", name, names(found))
	}
}

// Zone is that of the table's periods.
func (s *Shelf) Zone() *time.Location { return s.book.zone }

// List returns the partitions that have files, oldest first.
func (s *Shelf) List(ctx context.Context) ([]Archived, error) {
	b := s.book
	rows, _ := s.db.Query(ctx, `select p.period, p.row_count, p.archive, p.restored and `+attached+`
		from sluice.histories h join sluice.partitions p on p.history_id = h.id
		where (schema_name, table_name) = ($1, $2) and p.archive <> '' order by p.period`, b.name[0], b.name[1])
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (a Archived, err error) {
		var label time.Time
		err = row.Scan(&label, &a.Rows, &a.Archive, &a.Restored)
		a.Table, a.Period = b.String(), b.spell(label)
		return a, err
	})
}

// shelved is a period's row in sluice.partitions, or zero if it has none.
type shelved struct {
	archive            string
	summary            parquet.Summary
	attached, restored bool
}

// change calls do with the table locked, for the period that holds a time.
func (s *Shelf) change(ctx context.Context, at time.Time, do func(pgx.Tx, time.Time, *shelved) error) (Archived, error) {
	b, was := s.book, &shelved{}
	label := b.every.Of(at, b.zone)
	err := s.db.InTx(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, waitForStorage); err != nil {
			return err
		}
		if err := b.lock(ctx, tx); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `select p.archive, p.row_count, p.checksum, `+attached+`, p.restored
			from sluice.histories h join sluice.partitions p on p.history_id = h.id where h.id = $1 and p.period = $2`, b.id, label).
			Scan(&was.archive, &was.summary.Rows, &was.summary.Checksum, &was.attached, &was.restored)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		if err := do(tx, label, was); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `update sluice.partitions set (archive, row_count, checksum, restored) = ($3, $4, $5, $6) where history_id = $1 and period = $2`,
			b.id, label, was.archive, was.summary.Rows, int64(was.summary.Checksum), was.restored)
		return err
	})
	return Archived{b.String(), b.spell(label), was.summary.Rows, was.archive, was.restored}, err
}

// Restore brings back the partition that holds a time, and keeps it from
// pruning. from, unless it is empty, is where its file is now.
func (s *Shelf) Restore(ctx context.Context, at time.Time, from string) (Archived, error) {
	b := s.book
	return s.change(ctx, at, func(tx pgx.Tx, label time.Time, p *shelved) error {
		switch {
		case p.attached && p.archive != "":
			p.restored = true
			return nil
		case p.attached:
			return refuse("%s still has its partition for %s", b, b.spell(label))
		case p.archive == "" && from == "":
			return refuse("%s has no archive for %s. If you have a file for it, give that with --from", b, b.spell(label))
		case label.After(b.newest):
			return refuse("%s is after the newest period of %s. Run its task first", b.spell(label), b)
		}
		known := p.archive != ""
		p.archive, p.restored = cmp.Or(from, p.archive), true
		return withFile(ctx, p.archive, func(file *parquet.File) error {
			read, err := b.load(ctx, tx, label, file)
			if store.BreaksCheck(err) {
				return errors.New("its rows are not those of " + b.spell(label) + ". A file's name has its period")
			}
			if err == nil && known && read != p.summary {
				return errors.New("it does not hold the rows that were archived")
			}
			p.summary = read
			return err
		})
	})
}

func (b *book) load(ctx context.Context, tx pgx.Tx, label time.Time, file *parquet.File) (read parquet.Summary, err error) {
	err = inZone(ctx, tx, b.zone, func() error {
		return b.add(ctx, tx, label, func(ident string) (err error) {
			read, err = file.CopyTo(ctx, tx, ident)
			return err
		})
	})
	return read, err
}

// Release lets keep drop a restored partition again.
func (s *Shelf) Release(ctx context.Context, at time.Time) (Archived, error) {
	return s.change(ctx, at, func(_ pgx.Tx, label time.Time, p *shelved) error {
		if !p.restored {
			return refuse("%s has no restored partition for %s", s.book, s.book.spell(label))
		}
		p.restored = false
		return nil
	})
}
