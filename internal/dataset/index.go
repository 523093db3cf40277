package dataset

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/table"
)

// indexKey is one column or expression of an index.
type indexKey struct {
	Term       string
	Descending bool
	// Pattern reports that it finds prefixes, and Unusual that NULLs are at the other end.
	Pattern, Unusual bool
}

// index is one that a query wants: keys that it holds equal, in any order, and then those that it scans.
type index struct {
	equal, scanned []indexKey
	// padded reports that the key which finds prefixes is a char(n).
	padded bool
}

func newIndex(equal []*attribute, o order) (ix index) {
	for _, a := range equal {
		ix.equal = append(ix.equal, indexKey{Term: a.term()})
	}
	o = o.without(append([]*attribute{partitionOfRow, placeOfRow}, equal...))
	for _, t := range o {
		// An index reads either way, so it begins with an ascending key.
		ix.scanned = append(ix.scanned, indexKey{Term: t.term(), Descending: t.descending != o[0].descending})
	}
	return ix
}

func with(columns []*attribute, a *attribute) []*attribute {
	if slices.Contains(columns, a) {
		return columns
	}
	return append(slices.Clone(columns), a)
}

func (ix index) keys() []indexKey { return slices.Concat(ix.equal, ix.scanned) }

// servedBy reports whether an index with these keys does the job.
func (ix index) servedBy(keys []indexKey) bool {
	if len(keys) < len(ix.equal)+len(ix.scanned) {
		return false
	}
	head, tail := keys[:len(ix.equal)], keys[len(ix.equal):][:len(ix.scanned)]
	for _, wanted := range ix.equal {
		if !slices.ContainsFunc(head, func(k indexKey) bool { return k.Term == wanted.Term }) {
			return false
		}
	}
	return slices.EqualFunc(tail, ix.scanned, func(k, wanted indexKey) bool {
		k.Descending = k.Descending != tail[0].Descending
		return k == wanted
	})
}

func (r *relation) has(ix index) bool {
	return slices.ContainsFunc(r.Indexes, func(existing existingIndex) bool { return ix.servedBy(existing.Keys) })
}

// wantedIndexes returns one for each sort, and one for each filter. All begin with the columns that every query gives.
func (d *Dataset) wantedIndexes() (wanted []index) {
	pinned := d.pinned(pipeline.FilterEqual, pipeline.FilterOneOf)
	for _, o := range d.orders {
		wanted = append(wanted, newIndex(pinned, o))
	}
	for _, f := range d.Filters {
		ix := newIndex(pinned, order{{attribute: f.attribute}})
		if f.exact() {
			ix = newIndex(with(pinned, f.attribute), d.orders[0])
		} else if f.Kind == pipeline.FilterPrefix && len(ix.scanned) > 0 {
			ix.scanned[0].Pattern, ix.padded = true, f.attribute.OID == pgtype.BPCharOID
		}
		wanted = append(wanted, ix)
	}
	return wanted
}

// missingIndexes returns the fewest that serve what the table's own do not.
func (d *Dataset) missingIndexes() (missing []index) {
	if !d.relation.stored() {
		return nil
	}
	wanted := d.wantedIndexes()
	slices.SortStableFunc(wanted, func(a, b index) int { return len(b.keys()) - len(a.keys()) })
	for _, ix := range wanted {
		planned := slices.ContainsFunc(missing, func(other index) bool { return ix.servedBy(other.keys()) })
		if len(ix.keys()) > 0 && !planned && !d.relation.has(ix) {
			missing = append(missing, ix)
		}
	}
	return missing
}

// OwnTable reports whether Sluice made the dataset's table, and so makes its indexes.
func (d *Dataset) OwnTable() bool { return d.relation.Own }

// MissingIndexes returns the statements that make the indexes which the dataset needs and its table lacks.
func (d *Dataset) MissingIndexes() (statements []string) {
	how := "concurrently "
	if d.relation.partitioned() {
		how = "" // PostgreSQL has no such way for these
	}
	for _, ix := range d.missingIndexes() {
		statements = append(statements, fmt.Sprintf("create index %son %s (%s);", how, d.relation.Name, ix.sql()))
	}
	return statements
}

func (ix index) sql() string {
	return table.Join(ix.keys(), ", ", func(_ int, k indexKey) string {
		switch {
		case k.Pattern && ix.padded:
			return k.Term + " bpchar_pattern_ops"
		case k.Pattern:
			return k.Term + " text_pattern_ops"
		case k.Descending:
			return k.Term + " desc"
		}
		return k.Term
	})
}

// name is the same for the same keys, so that a build that was cut off is found again.
func (ix index) name(tableName string) string {
	const room = 63 - len("_dataset_12345678")
	hash := sha256.Sum256([]byte(tableName + "\x00" + ix.sql()))
	return pgx.Identifier{fmt.Sprintf("%s_dataset_%x", strings.ToValidUTF8(tableName[:min(len(tableName), room)], ""), hash[:4])}.Sanitize()
}
