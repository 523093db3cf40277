package write

import (
	"context"
	"slices"

	"github.com/sluice/sluice/proto/sluicev1"
)

// habit is what a run's last batch suggests about its next. It chooses between
// ways to the same result, so a wrong one costs only time.
type habit struct {
	run int64
	how method
	// scattered reports that a batch's keys lay far apart in the table's index,
	// and close that those of the last lay together.
	scattered, close bool
	// apart reports that batches could not be joined.
	apart bool
}

func (b *binding) habitOf(run int64) habit {
	if h := b.habit.Load(); h != nil && h.run == run {
		return *h
	}
	return habit{run: run}
}

func (b *binding) learn(h habit) { b.habit.Store(&h) }

// suitingMethod returns the quickest method that would have done for some sightings.
func suitingMethod(mode sluicev1.Mode, sightings []*sighting) method {
	switch {
	case !slices.ContainsFunc(sightings, func(g *sighting) bool { return !g.entry.fresh || g.stored.exists }):
		return presumeNew
	case mode == sluicev1.Mode_MODE_LIVE &&
		!slices.ContainsFunc(sightings, func(g *sighting) bool { return g.entry.fresh || g.entry.inherited || g.entry.deleted && !g.flagged }):
		return presumeKnown
	default:
		return ordinary
	}
}

// isPlain is true of sightings whose entries need nothing but their versions.
func (s *sheet) isPlain(sightings []*sighting) bool {
	return !s.table.Versioned && !slices.ContainsFunc(sightings, isRejected)
}

func (s *sheet) mayBeNew(sightings []*sighting) bool {
	return s.isPlain(sightings) && s.table.Unique && s.copyable()
}

// enterAsNew adds sightings to the ledger, which is much quicker than advance
// and lookUp. The next flush fails as store.BadData if a key is known, to the
// ledger or to the table.
func (tx *transaction) enterAsNew(ctx context.Context, s *sheet, sightings []*sighting) error {
	for _, g := range sightings {
		g.entry = entry{newest: true, lastSeen: true, deleted: g.flagged, fresh: true}
	}
	at := appendTimestamp(nil, s.fetchedAt)
	return tx.copyInto(ctx, s.table.Ledger(), s.table.LedgerKeyOf("")+", position, flagged, version, seen", share{sightings: sightings,
		appendRow: func(dst []byte, g *sighting) []byte {
			dst = append(be.AppendUint16(dst, uint16(len(s.table.Key)+4)), g.key...)
			return append(append(appendBool(appendInt4(dst, g.position()), g.flagged), at...), at...)
		}})
}
