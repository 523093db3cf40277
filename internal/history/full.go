package history

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/table"
)

// writeCopy gives the period's partition every live row.
//
// Where tasks share a table, the first to reach a period carries the others'
// rows forward, and each then replaces its own. So every partition is complete,
// and agrees with the chain.
func (e *entry) writeCopy(ctx context.Context, s *share) error {
	parts, err := e.parts(ctx, e.tx, "p.period >= "+table.TimeLiteral(e.period))
	if err != nil {
		return err
	}
	if e.reached.Before(e.period) {
		s = s.entire()
	}
	if len(parts) == 0 || !parts[0].Period.Equal(e.period) {
		if err := e.add(ctx, e.tx, e.period, func(ident string) error { return e.fillCopy(ctx, s.entire(), ident) }); err != nil {
			return err
		}
	}
	for _, p := range parts {
		if err := e.amendCopy(ctx, s, p.Ident, p.Period); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) fillCopy(ctx context.Context, s *share, ident string) error {
	var previous []part
	var err error
	if s.scoped {
		previous, err = e.parts(ctx, e.tx, "p.period < "+table.TimeLiteral(e.period))
	}
	if err != nil {
		return err
	}
	if len(previous) == 0 {
		return e.exec(ctx, e.copyRows(s, ident, e.period))
	}
	err = e.exec(ctx, fmt.Sprintf("insert into %s (ds, %s) select %s, %[2]s from %[4]s h where (%[5]s) is not true",
		ident, list("", s.columns), e.literal(e.period), previous[len(previous)-1].Ident, s.wasInScope))
	if err != nil {
		return err
	}
	return e.amendCopy(ctx, s, ident, e.period)
}

// amendCopy replaces a share's rows in a partition. Only one that is amended by key gets an index.
func (e *entry) amendCopy(ctx context.Context, s *share, ident string, label time.Time) error {
	if s.idle() {
		return nil
	}
	if !s.whole || s.movable {
		if err := s.index(ctx, e.tx, ident); err != nil {
			return err
		}
	}
	return e.exec(ctx, "delete from "+ident+" where "+among(s.touched(ident, "true")), e.copyRows(s, ident, label))
}

func (e *entry) copyRows(s *share, ident string, label time.Time) string {
	return fmt.Sprintf("insert into %s (ds, %s) select %s, r.* from (%s) r", ident, list("", s.columns), e.literal(label), s.rows(s.live()))
}
