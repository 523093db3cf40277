package table

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/partition"
	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/proto/sluicev1"
)

// PostgreSQL makes a partitioned table unique only together with its partition
// column, and a primary key could not have a NULL there. So a table that Sluice
// partitions has a unique index on its key and then that column. The ledger's
// locks keep the key itself unique.

// partitionsField is the name under which partitions are Refused.
const partitionsField = "its partitions"

// Partitioned reports whether Sluice makes the table's partitions.
func (t *Table) Partitioned() bool { return t.partitions != nil }

func (t *Table) identifier() pgx.Identifier {
	return pgx.Identifier{t.target().GetSchema(), t.target().GetTable()}
}

func (t *Table) partitionsBy(name string) bool {
	by := t.target().GetPartition().GetBy()
	return by != "" && sameName(by, name)
}

// describePartitions finds the key and the partitions of a partitioned table, if Sluice made it.
func (t *Table) describePartitions(ctx context.Context, tx pgx.Tx) (err error) {
	var made bool
	err = tx.QueryRow(ctx, `select exists (select from sluice.tables where made and (schema_name, table_name) = ($2, $3) and coalesce(relation::oid, $1) = $1)`,
		t.oid, t.target().GetSchema(), t.target().GetTable()).Scan(&made)
	if err != nil || !made {
		return err
	}
	by, err := partition.Column(ctx, tx, t.identifier())
	if err != nil || by == "" {
		return err
	}
	i := slices.IndexFunc(t.indexes, func(ix index) bool { return ix.Unique && slices.Index(ix.Columns, by) == len(ix.Columns)-1 })
	if i >= 0 && t.primary() == nil {
		t.indexes = append(t.indexes, index{Columns: t.indexes[i].Columns[:len(t.indexes[i].Columns)-1], Primary: true})
	}
	if settings := t.target().GetPartition(); settings != nil {
		t.partitions, err = partition.Read(ctx, tx, t.identifier(), period.Every(settings.GetEvery()), t.Zone)
	}
	return err
}

// partitionsByGuess reports whether a field is that of the partition column, and should be
// taken for times. PostgreSQL could not widen that column later.
func (t *Table) partitionsByGuess(f *sluicev1.Field, guess string) bool {
	return (guess == "text" || guess == "date") && t.partitionsBy(cmp.Or(f.GetColumn(), column.Name(f.GetPath())))
}

// foundPartitions gives a new table the column that it is partitioned by, if no record has shown it yet.
func (d *draft) foundPartitions() {
	by := d.target().GetPartition().GetBy()
	if by != "" && !slices.ContainsFunc(d.change.Add, func(a Definition) bool { return d.partitionsBy(a.Name) }) {
		d.change.Add = append(d.change.Add, Definition{Name: column.Name(strings.Split(by, ".")), SQL: "timestamptz"})
	}
}

// make makes the table itself.
func (t *Table) make(ctx context.Context, tx pgx.Tx, c Change) error {
	constraint, clause := "primary key ("+idents(c.Key)+")", ""
	if i := slices.IndexFunc(c.Add, func(a Definition) bool { return t.partitionsBy(a.Name) }); i >= 0 {
		by := c.Add[i]
		if !strings.HasPrefix(by.SQL, "timestamp") && by.SQL != "date" {
			return fmt.Errorf("partition needs a column of times, and %s would be %s. Give it a format under columns", by.Name, by.SQL)
		}
		if clause = partition.Clause(by.Name); !slices.Contains(c.Key, by.Name) {
			constraint = "unique (" + idents(append(slices.Clip(c.Key), by.Name)) + ")"
		}
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("create table %s (%s, %s)%s",
		t.Ident(), Join(c.Add, ", ", func(_ int, a Definition) string { return a.sql() }), constraint, clause))
	if err != nil || clause == "" {
		return err
	}
	return partition.Begin(ctx, tx, t.identifier())
}

// NeedsPartitions is Needs for the partitions of rows that have been laid out.
func (t *Table) NeedsPartitions(l *Layout, rows []*sluicev1.Row, fetchedAt time.Time, refused Refused) (c Change) {
	settings := t.target().GetPartition()
	switch {
	case settings == nil || !t.made || !t.Exists || refused[partitionsField] != "":
	case t.partitions == nil || !t.partitionsBy(t.partitions.Column):
		c.unpartitionable = "only a new table can be partitioned by " + settings.GetBy() + ", so rename or drop this one"
	default:
		var full bool
		if c.ranges, full = t.partitions.Missing(l.times(t.partitions.Column, rows, fetchedAt)); full && len(c.ranges) == 0 {
			c.unpartitionable = fmt.Sprintf("at the limit of %d, further periods go to the default one, so drop old ones or set a longer partition.every", partition.Limit)
		}
	}
	return c
}

// times returns the values that rows have for a time column.
func (l *Layout) times(name string, rows []*sluicev1.Row, fetchedAt time.Time) (times []time.Time) {
	i := slices.IndexFunc(l.Slots, func(slot Slot) bool { return slot.Name == name })
	if i < 0 || len(rows) == 0 {
		return nil
	}
	slot := l.Slots[i]
	var scratch [16]byte
	if name == FetchedAt {
		wire, _ := slot.Type.AppendTime(scratch[:0], fetchedAt, slot.Reading.Zone) // a time column takes any time
		return append(times, timeOnWire(slot.Column, wire))
	}
	var values Values
	for _, row := range rows {
		l.Gather(row, &values)
		if wire, err := slot.Type.Append(scratch[:0], values.Cells[i], slot.Reading); err == nil {
			times = append(times, timeOnWire(slot.Column, wire))
		}
	}
	return times
}

// timeOnWire decodes a date or a time. One without a zone is in UTC.
func timeOnWire(c *Column, wire []byte) time.Time {
	const epoch = 946_684_800 // PostgreSQL counts from 2000
	if c.Type.OID == pgtype.DateOID {
		return time.Unix(epoch+86_400*int64(int32(binary.BigEndian.Uint32(wire))), 0).UTC()
	}
	micros := int64(binary.BigEndian.Uint64(wire))
	return time.Unix(epoch+micros/1e6, micros%1e6*1e3).UTC()
}

// addPartitions makes those that a change asks for. Without them, rows load into the default one.
func (e Evolution) addPartitions(ctx context.Context, t *Table, c Change) error {
	if c.unpartitionable != "" {
		e.Refused[partitionsField] = c.unpartitionable
	}
	if len(c.ranges) == 0 {
		return nil
	}
	_, err := e.attempt(ctx, []string{partitionsField}, func(tx pgx.Tx) error { return t.partitions.Add(ctx, tx, c.ranges) })
	return err
}
