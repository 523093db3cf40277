package history

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// writeIncrement gives each changed key one entry in the period's partition: its row as it now is.
func (e *entry) writeIncrement(ctx context.Context, s *share, first bool) error {
	entries := s.rows(s.keyed())
	if s.whole && !first {
		entries = e.unrecorded(s, entries)
		if err := e.warnOfPruned(ctx); err != nil {
			return err
		}
	}
	insert := func(ident string) string {
		return fmt.Sprintf("insert into %s (ds, %s) select %s, r.* from", ident, list("", s.columns), e.literal(e.period))
	}
	parts, err := e.parts(ctx, e.tx, "p.period = "+table.TimeLiteral(e.period))
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return e.add(ctx, e.tx, e.period, func(ident string) error { return e.exec(ctx, insert(ident)+" ("+entries+") r") })
	}
	if s.idle() {
		return nil
	}
	ident := parts[0].Ident
	if err := s.index(ctx, e.tx, ident); err != nil {
		return err
	}
	// Counting ends the lookups before the partition begins to grow under them.
	return e.exec(ctx, fmt.Sprintf(`
		with entries as (%s), replaced as (delete from %s where %s returning 1)
		%s entries r where (select count(*) from replaced) >= 0`,
		entries, ident, among(s.matching(ident, "table entries", "true")), insert(ident)))
}

// unrecorded stands in for the change log when that has a gap. It is a query
// for the rows that are not as their last entry has them, and for a deletion of
// each live entry whose row has vanished.
func (e *entry) unrecorded(s *share, rows string) string {
	vanished := "(" + list("r.", s.key) + ") is null"
	values := table.Join(s.columns, ", ", func(_ int, c copied) string {
		last := "h." + c.ident()
		if c.Name == table.IsDelete {
			last = "'1'"
		}
		return fmt.Sprintf("case when %s then %s else r.%s end as %[3]s", vanished, last, c.ident())
	})
	return fmt.Sprintf(`
		select %[1]s from (%[2]s) r
		full join (select distinct on (%[3]s) * from %[4]s h where ds <= %[5]s and (%[3]s) is not null order by %[3]s, ds desc) h on %[6]s
		where case when %[7]s then %[8]s and coalesce(h.is_delete::text, '0') in ('0', 'false') else not %[9]s end`,
		values, rows, list("h.", s.key), e.ident(), e.literal(e.period), s.sameKey(), vanished, s.wasInScope, s.sameContent())
}

// warnOfPruned says that unrecorded cannot know a row whose entries have all been dropped.
func (e *entry) warnOfPruned(ctx context.Context) error {
	if e.pruned.IsZero() {
		return nil
	}
	return store.Warn(ctx, e.tx, e.run.ID, fmt.Sprintf("the whole table was compared with %s, which keep has pruned up to %s. "+
		"It gets no delete for a row that has vanished and has no later entry; a chain or a full copy shows those", e.book, e.spell(e.pruned)))
}
