package history

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/period"
)

// openEnd is the end of a version that is current.
var openEnd = time.Date(3000, time.December, 31, 0, 0, 0, 0, time.UTC)

// links is how a chain's versions begin and end.
type links struct {
	start, end string // columns
	now, never string // values
	// outlasts is true of the version h if it ends after now, reaches if not before, and open if never.
	outlasts, reaches, open string
}

func (e *entry) links() links {
	now := e.literal(e.period)
	if e.every == period.Run { // no version can have ended at this very instant
		const open = "h.valid_to is null"
		return links{"valid_from", "valid_to", now, "null", open, open, open}
	}
	never := e.literal(openEnd)
	return links{"start_dt", "end_dt", now, never, "h.end_dt > " + now, "h.end_dt >= " + now, "h.end_dt = " + never}
}

// writeChain leaves each key as if this were the period's only run.
func (e *entry) writeChain(ctx context.Context, s *share, first bool) error {
	if s.idle() {
		return nil
	}
	l, chain, rows := e.links(), e.ident(), s.rows(s.live()+" and "+s.keyed())
	insert := fmt.Sprintf("insert into %s (%s, %s, %s) select %s, %s, r.* from", chain, l.start, l.end, list("", s.columns), l.now, l.never)
	if first {
		if err := e.exec(ctx, insert+" ("+rows+") r"); err != nil {
			return err
		}
	}
	if err := s.index(ctx, e.tx, chain, copied{attribute: attribute{Name: l.end}}); err != nil || first {
		return err
	}
	// What an earlier run began in this period goes.
	undo := fmt.Sprintf("delete from %s where %s", chain, among(s.touched(chain, l.outlasts+" and h."+l.start+" >= "+l.now)))
	// The version from before the period lasts if the row is as it was, and otherwise ends.
	settle := fmt.Sprintf(`
		with lasting as (%[2]s), reopened as (update %[1]s h set %[3]s = %[4]s where %[5]s and not %[6]s)
		update %[1]s set %[3]s = %[7]s where %[8]s`,
		chain, s.matching(chain, rows, l.reaches+" and "+s.sameContent()), l.end, l.never, among("table lasting"), l.open,
		l.now, among(s.touched(chain, l.outlasts)+" except table lasting"))
	// Counting ends the lookups before the chain begins to grow under them.
	begin := fmt.Sprintf(`
		with new as (select * from (%s) r where not exists (select from %s h where %s and %s offset 0))
		%s new r where (select count(*) from new) > 0`, rows, chain, s.sameKey(), l.open, insert)
	return e.exec(ctx, undo, settle, begin)
}
