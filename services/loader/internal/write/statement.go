package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// The statements here return the n of each input row that they wrote. None
// touches a row that it would not change, so its xmin stays and triggers stay quiet.

// each formats the slots that are wanted, given their quoted names and their columns in the input.
func (s *sheet) each(wanted func(table.Slot) bool, format func(slot table.Slot, name, value string) string) (parts []string) {
	for i, slot := range s.Slots {
		if i >= len(s.table.Key) && wanted(slot) {
			parts = append(parts, format(slot, slot.Ident(), fmt.Sprint("u.c", i)))
		}
	}
	return parts
}

func every(table.Slot) bool       { return true }
func isData(slot table.Slot) bool { return !slot.Metadata }

// isSteady is true of the data that a sighting of the same record must not disagree on.
func isSteady(slot table.Slot) bool { return !slot.Metadata && !slot.Volatile }

func assign(_ table.Slot, name, value string) string { return name + " = " + value }

func differs(slot table.Slot, name, value string) string {
	cast := "" // json has no equality, and that of other types may be loose or missing
	switch {
	case slot.Type.IsJSON():
		cast = "::jsonb"
	case slot.Type.Wire() != slot.Type.OID:
		cast = "::text"
	}
	return fmt.Sprintf("t.%s%s is distinct from %s%[2]s", name, cast, value)
}

func anyOf(conditions []string) string {
	return "(" + strings.Join(append(conditions, "false"), " or ") + ")"
}

// samePayload is true when the row holds the input's record, but for ignored fields.
func (s *sheet) samePayload() string {
	i := s.slot(table.Payload)
	if i < 0 {
		return "false"
	}
	stored, sighted := "t.payload::jsonb", fmt.Sprintf("u.c%d::jsonb", i)
	for _, path := range s.table.Ignored() {
		keys := "array[" + table.Join(path, ", ", func(_ int, key string) string { return table.Literal(key) }) + "]"
		stored, sighted = "sluice.without("+stored+", "+keys+")", "sluice.without("+sighted+", "+keys+")"
	}
	return stored + " is not distinct from " + sighted
}

// changed is true when the row is not as the input would leave it, hashes apart.
func (s *sheet) changed() string {
	conditions := s.each(func(slot table.Slot) bool { return isSteady(slot) || slot.Name == table.IsDelete }, differs)
	if s.has(table.Payload) {
		conditions = append(conditions, "t.payload is not null and not "+s.samePayload())
	}
	return anyOf(conditions)
}

func (s *sheet) columns() string {
	return table.Join(s.Slots, ", ", func(_ int, slot table.Slot) string { return slot.Ident() })
}

// insertFrom is an insert of every row of u.
func (s *sheet) insertFrom(u string) string {
	return fmt.Sprintf("insert into %s (%s) overriding system value select %s from %s", s.table.Ident(), s.columns(),
		table.Join(s.Slots, ", ", func(i int, _ table.Slot) string { return fmt.Sprint("u.c", i) }), u)
}

// update returns nothing when there is no column to set.
func (s *sheet) update(in *input, set []string, conditions ...string) string {
	if len(set) == 0 {
		return ""
	}
	return fmt.Sprintf("update %s t set %s from %s where %s returning u.n",
		s.table.Ident(), strings.Join(set, ", "), in, strings.Join(append(conditions, s.keyed()), " and "))
}

func (s *sheet) sqlToInsert(in *input) string {
	return fmt.Sprintf("with u as (select * from %s), done as (%s) select n from u", in, s.insertFrom("u"))
}

func (s *sheet) sqlToRewrite(in *input) string { return s.replace(in, "true") }

func (s *sheet) sqlToCompare(in *input) string { return s.replace(in, s.changed()) }

// replace gives new content to the keys whose current row meets a condition.
// In a table of versions, one that returns becomes current again.
func (s *sheet) replace(in *input, condition string) string {
	t := s.table
	if !t.Versioned {
		return s.update(in, s.each(every, assign), condition)
	}
	return fmt.Sprintf(`
		with u as (select * from %s where exists (select from %s t where %s and %s and %s)),
		done as (%s on conflict (%s) do update set %s)
		select n from u`,
		in, t.Ident(), s.keyed(), t.Current(), condition, s.insertFrom("u"), t.PrimaryKey(),
		strings.Join(s.each(every, func(_ table.Slot, name, _ string) string { return name + " = excluded." + name }), ", "))
}

// sqlToRestore keeps the newest version current. That may have been first
// fetched before the restored one, if its record changed and changed back.
func (s *sheet) sqlToRestore(in *input) string {
	t := s.table
	fetchedAt := t.Column(table.FetchedAt)
	return fmt.Sprintf(`
		with u as (select * from %[1]s), added (%[2]s) as (%[3]s on conflict do nothing returning %[4]s),
		current as (
			update %[5]s t set fetched_at = %[6]s from added a join %[7]s l using (%[2]s)
			where %[8]s and t.content_hash = l.hash and t.fetched_at <= %[9]s)
		select n from u join added a on (%[10]s) = (%[11]s)`,
		in, t.LedgerKeyOf(""), s.insertFrom("u"), t.KeyOf(""), t.Ident(), t.AsTime(fetchedAt, "l.version"), t.Ledger(),
		t.Entry(), t.AsTime(fetchedAt, table.TimeLiteral(s.fetchedAt)), t.LedgerKeyOf("a"), s.inputKey())
}

// sqlToReshape leaves volatile fields as the sighting that wrote the row had
// them, unless the input is that very sighting.
func (s *sheet) sqlToReshape(in *input) string {
	wanted := isSteady
	if s.batch.GetMode() == sluicev1.Mode_MODE_PAYLOAD {
		wanted = isData
	}
	same := []string{s.samePayload()}
	if i := s.slot(table.ContentHash); i >= 0 {
		same = slices.Insert(same, 0, fmt.Sprint("t.content_hash = u.c", i))
	}
	return s.update(in, s.each(wanted, assign), anyOf(same), anyOf(s.each(wanted, differs)))
}

// sqlToFill clears the hash, since the row then equals neither record.
func (s *sheet) sqlToFill(in *input) string {
	set := s.each(every, func(slot table.Slot, name, value string) string {
		if slot.Name == table.ContentHash && !s.table.Versioned {
			return name + " = null"
		}
		return fmt.Sprintf("%s = coalesce(t.%[1]s, %s)", name, value)
	})
	return s.update(in, set, s.table.Current(), anyOf(s.each(isData, func(_ table.Slot, name, value string) string {
		return fmt.Sprintf("t.%s is null and %s is not null", name, value)
	})))
}

// sqlToRemark takes an input of keys, and the condition under which an earlier sweep covers a row.
func (s *sheet) sqlToRemark(in *input, swept string) string {
	t := s.table
	flagged := "l.flagged"
	if t.Task.GetTarget().GetConflict() != sluicev1.Target_CONFLICT_UPDATE {
		flagged += " and " + t.Deleted("t")
	}
	deleted := fmt.Sprintf("%s or coalesce(l.swept > l.seen, false) or %s", flagged, swept)
	return fmt.Sprintf("update %s t set %s from %s, %s l where %s and %s and %s and %s <> (%s) returning u.n",
		t.Ident(), t.Mark(deleted), in, t.Ledger(), s.keyed(), t.Entry(), t.Current(), t.Deleted("t"), deleted)
}

// sqlToFollow takes an input of the parent's keys. A line is deleted when its
// parent is, or when the parent's newest sighting did not have it.
func (s *sheet) sqlToFollow(in *input, child *table.Table) string {
	p := s.table
	deleted := fmt.Sprintf(`l.flagged or l.seen < pl.version or l.version = pl.version and l.position < pl.position
		or exists (select from %s t where %s and %s and %s)`, p.Ident(), s.keyed(), p.Current(), p.Deleted("t"))
	return fmt.Sprintf(`update %s t set %s from %s, %s pl, %s l
		where (%s) = (%s) and (%s) = (%[7]s) and %[9]s and %s <> (%s)`,
		child.Ident(), child.Mark(deleted), in, p.Ledger(), child.Ledger(),
		child.ParentKeyOf("t"), s.inputKey(), p.LedgerKeyOf("pl"), child.Entry(), child.Deleted("t"), deleted)
}

// copyable reports whether every column is sent in its own binary form.
func (s *sheet) copyable() bool {
	return !s.table.Secured && !slices.ContainsFunc(s.Slots, isCast)
}

// isCast reports whether a slot's values are sent as text, for the server to read.
func isCast(slot table.Slot) bool {
	return slot.Type.Wire() == pgtype.TextOID && slot.Type.OID != pgtype.TextOID
}
