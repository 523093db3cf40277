package write

import (
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
)

// action is the set of writes that a sighting calls for.
type action uint8

const (
	// insert adds the row.
	insert action = 1 << iota
	// rewrite sets every column.
	rewrite
	// compare sets every column if one differs, for when hashes cannot tell.
	compare
	// restore adds an older version to a table of versions.
	restore
	// reshape sets the data columns of a row that holds the same record.
	reshape
	// fill sets the columns that are NULL.
	fill
	// remark sets is_delete to what the ledger says.
	remark

	needsTuple = insert | rewrite | compare | restore | reshape | fill
)

// rules are the circumstances of a batch.
type rules struct {
	replay                         bool
	conflict                       sluicev1.Target_Conflict
	versioned, hasHash, hasPayload bool
	// marks is false for a table without is_delete, and for a child, whose marks follow its parent's.
	marks              bool
	fetchedAt, resetAt time.Time
}

// decide returns what to do with a sighting, and its outcome if that turns out to change nothing.
func (r rules) decide(g *sighting) (action, outcome) {
	switch {
	case g.rejection != "":
		return r.marking(g, g.entry.lastSeen && !g.entry.fresh && g.stored.deleted), skipped
	case !r.isNewest(g):
		return r.older(g) | r.marking(g, r.replay && g.entry.lastSeen), skipped
	case !g.stored.exists:
		return insert | r.marking(g, r.replay), skipped
	}
	write := r.newest(g)
	return write | r.marking(g, r.replay || write&(rewrite|compare) == 0), unchanged
}

// isNewest also asks the row itself in a replay, since the ledger may not know
// the row's history. One that does not say when it was fetched is taken to be
// as new as the ledger.
func (r rules) isNewest(g *sighting) bool {
	version := g.stored.fetchedAt
	if version.IsZero() && g.entry.inherited {
		version = r.resetAt
	}
	superseded := r.replay && version.After(r.fetchedAt)
	return g.entry.newest && !superseded
}

func (r rules) newest(g *sighting) action {
	switch {
	case r.conflict == sluicev1.Target_CONFLICT_NOTHING:
		return 0
	case r.conflict == sluicev1.Target_CONFLICT_BACKFILL:
		return fill
	case g.stored.sameHash && g.stored.inScope && r.replay:
		return reshape
	case g.stored.sameHash && g.stored.inScope:
		return 0
	case !r.hasHash || g.entry.inherited:
		return compare
	default:
		return rewrite
	}
}

// older lets an old page fill a new column, but never brings back old content.
func (r rules) older(g *sighting) action {
	mayBeSame := g.stored.sameHash || g.stored.exists && r.hasPayload && (!r.hasHash || g.entry.inherited)
	switch {
	case !r.replay || r.conflict == sluicev1.Target_CONFLICT_NOTHING:
		return 0
	case r.conflict == sluicev1.Target_CONFLICT_BACKFILL && g.stored.sameHash:
		return fill
	case r.conflict == sluicev1.Target_CONFLICT_UPDATE && r.versioned && !g.entry.inherited:
		return restore | reshape
	case r.conflict == sluicev1.Target_CONFLICT_UPDATE && mayBeSame:
		return reshape
	default:
		return 0
	}
}

// marking returns remark if the row's mark may be wrong. Only the server can
// tell in a replay, which must look at earlier sweeps.
func (r rules) marking(g *sighting, entitled bool) action {
	wrong := g.stored.deleted != g.entry.deleted && (g.stored.deleted || r.conflict == sluicev1.Target_CONFLICT_UPDATE)
	if r.marks && entitled && (r.replay || wrong) {
		return remark
	}
	return 0
}
