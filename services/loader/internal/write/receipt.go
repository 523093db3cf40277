package write

import (
	"crypto/sha256"
	"slices"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// wrote notes that a statement has written a sighting's row.
func (g *sighting) wrote(by action) {
	s := g.sheet
	if by == insert || by == restore {
		g.outcome = inserted
	} else if g.outcome != inserted {
		g.outcome = updated
	}
	if by&(rewrite|compare) != 0 && !g.stored.inScope {
		s.warnf("rows of %s were in another scope, and have moved to this one. If each scope has its own keys, add the scope's columns to key", s.table)
	}
	if s.witness != nil || s.child || by&(insert|rewrite|compare) == 0 || s.batch.GetMode() != sluicev1.Mode_MODE_LIVE {
		return
	}
	s.witness = store.Witness{}
	for i, wire := range cells(g.tuple) {
		if slot := s.Slots[i]; wire != nil && (i < len(s.table.Key) || slot.Name == table.FetchedAt) {
			s.witness[slot.Name] = slot.Type.Format(wire)
		}
	}
}

func (s *sheet) receipt(sightings []*sighting) store.Receipt {
	r := store.Receipt{Witness: s.witness, Keys: s.keyTexts(sightings)}
	counts := [...]*int64{skipped: &r.Skipped, unchanged: &r.Unchanged, inserted: &r.Inserted, updated: &r.Updated}
	for _, g := range sightings {
		before := len(r.Rejects)
		r.Rejects = s.appendRejects(r.Rejects, g)
		if !isRejected(g) && slices.ContainsFunc(r.Rejects[before:], func(reject store.Reject) bool { return reject.Column == "" }) {
			s.warnf("some lines of exploded arrays were rejected. See them with: sluice rejects")
		}
		if r.Fetched++; !isRejected(g) {
			*counts[g.outcome]++
		} else if r.Rejected++; g.key == nil {
			r.Unkeyed++
		}
	}
	for _, reject := range r.Rejects {
		if reject.Column != "" {
			s.warnf("some values did not fit %s, and were left NULL. See them with: sluice rejects", reject.Column)
		}
	}
	if s.batch.GetGone() {
		s.warnf("some pages expired during the replay, and were not loaded")
	}
	r.Warnings = s.warnings
	return r
}

// appendRejects appends what did not load of a sighting and its lines. The
// misfits of a row that was not written were reported when it was.
func (s *sheet) appendRejects(rejects []store.Reject, g *sighting) []store.Reject {
	if isRejected(g) {
		record, hash := cell.Payload(g.row), g.row.GetHash()
		if g.row.GetReject() != "" {
			sum := sha256.Sum256(g.row.GetText())
			record, hash = g.row.GetText(), sum[:]
		}
		return append(rejects, store.Reject{Hash: hash, Key: s.keyText(g), Reason: g.rejection, Content: record})
	}
	if g.outcome == inserted || g.outcome == updated {
		rejects = append(rejects, g.misfits...)
	}
	for c, lines := range g.lines {
		for _, line := range lines {
			rejects = s.children[c].appendRejects(rejects, line)
		}
	}
	return rejects
}
