package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/proto/sluicev1"
)

const defaultSweepShare = 0.3

var defaultMetadata = metadataColumns[:4]

func (r *resolver) target(n *node) *sluicev1.Target {
	newColumns := "NEW_COLUMNS_" + strings.ToUpper(n.get("new_columns").str())
	t := &sluicev1.Target{
		Schema:      r.root.get("schema").textOr("public"),
		Table:       r.tableName(n),
		Partition:   r.partition(n),
		Description: n.get("description").str(),
		Conflict:    parsed(n.get("conflict"), ParseConflict, sluicev1.Target_CONFLICT_UPDATE),
		Deletes:     r.deletes(n.get("deletes")),
		NewColumns:  sluicev1.Target_NewColumns(sluicev1.Target_NewColumns_value[newColumns]),
	}
	t.Keying, t.Key = r.key(n.get("key"))
	t.Metadata = metadata(n.get("metadata"), t)
	for _, value := range scopeValues(n) {
		if runTimeValue.MatchString(value.text) {
			r.fail(value, "a scope is the same for every request, so it cannot hold run-time values; use columns")
		}
		t.Scope = append(t.Scope, &sluicev1.Target_Scope{Column: value.name, Text: value.text})
	}
	for _, index := range n.get("indexes").items() {
		t.Indexes = append(t.Indexes, &sluicev1.Target_Index{Columns: r.columnList(index)})
	}
	return t
}

func scopeValues(task *node) []*node {
	values := task.get("scope").entries()
	slices.SortFunc(values, func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	return values
}

// key takes content and position as words only when they stand alone; [content] is a column.
func (r *resolver) key(n *node) (sluicev1.Target_Keying, []string) {
	switch {
	case n == nil:
		return sluicev1.Target_KEYING_COLUMNS, nil
	case n.str() == "content":
		return sluicev1.Target_KEYING_CONTENT, nil
	case n.str() == "position":
		return sluicev1.Target_KEYING_POSITION, nil
	}
	return sluicev1.Target_KEYING_COLUMNS, r.columnList(n)
}

func (r *resolver) columnList(n *node) []string {
	const most = 32 // PostgreSQL's limit for an index.
	names := n.texts()
	switch {
	case len(names) == 0 || len(names) > most:
		r.fail(n, "must name from 1 to %d columns", most)
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names):
		r.fail(n, "names a column twice")
	}
	return names
}

// metadata adds the columns that the key and the sweep cannot do without.
func metadata(n *node, t *sluicev1.Target) []string {
	wanted := n.texts()
	if n == nil {
		wanted = slices.Clone(defaultMetadata)
	}
	if t.GetKeying() == sluicev1.Target_KEYING_CONTENT {
		wanted = append(wanted, "content_hash")
	}
	if t.GetDeletes() != nil {
		wanted = append(wanted, "is_delete")
	}
	return slices.DeleteFunc(slices.Clone(metadataColumns), func(name string) bool { return !slices.Contains(wanted, name) })
}

func (r *resolver) deletes(n *node) *sluicev1.Deletes {
	if !n.sound() || n.str() == "none" {
		return nil
	}
	if n.is(kindMapping) {
		r.onlyWith(n, "within", "last")
		by := r.exactlyOne(n, "all", "within")
		if !by.sound() || by.name == "all" && by.text == "false" {
			return nil
		}
	}
	return &sluicev1.Deletes{Within: n.get("within").str(), Max: parsed(n.get("max"), parsePercent, defaultSweepShare)}
}

// checkTables finds tasks that would mark each other's rows, and child tables that are not a child's alone.
func (r *resolver) checkTables(tasks []*Task) {
	writers := map[string][]*Task{}
	for _, t := range tasks {
		target := t.Settings.GetTarget()
		for _, other := range writers[target.GetTable()] {
			if sweepsOverlap(target, other.Settings.GetTarget()) && !r.keys[t].misspelt && !r.keys[other].misspelt {
				r.fail(r.keys[t], "sweeps the table %s as %s does, so each would mark the other's rows; give them different values in scope",
					target.GetTable(), other.Name)
				break
			}
		}
		writers[target.GetTable()] = append(writers[target.GetTable()], t)
	}
	r.checkChildTables(tasks, writers)
}

// sweepsOverlap reports whether both sweep, and one's scope takes in all of the other's.
func sweepsOverlap(a, b *sluicev1.Target) bool {
	covers := func(wide, narrow *sluicev1.Target) bool {
		return !slices.ContainsFunc(wide.GetScope(), func(w *sluicev1.Target_Scope) bool {
			return !slices.ContainsFunc(narrow.GetScope(), func(n *sluicev1.Target_Scope) bool {
				return n.GetColumn() == w.GetColumn() && n.GetText() == w.GetText()
			})
		})
	}
	return a.GetDeletes() != nil && b.GetDeletes() != nil && (covers(a, b) || covers(b, a))
}

func (r *resolver) checkChildTables(tasks []*Task, writers map[string][]*Task) {
	type array struct{ table, path string }
	sources := map[string]array{}
	for _, t := range tasks {
		own := map[string]bool{}
		for _, explode := range t.Settings.GetShape().GetExplodes() {
			child, source := explode.GetTable(), array{t.Settings.GetTarget().GetTable(), explode.GetPath()}
			if earlier, taken := sources[child]; own[child] || taken && earlier != source || len(writers[child]) > 0 {
				r.fail(r.keys[t].get("explode"), "the table %s is also filled from elsewhere; give each array a table of its own", child)
			}
			sources[child], own[child] = source, true
		}
	}
}
