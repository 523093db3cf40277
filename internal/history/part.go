package history

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/partition"
)

// part is a partition that Sluice made, and that is still attached.
type part struct {
	Period             time.Time
	Ident, Name, Token string
	Restored           bool
}

// attached is true when the row p of sluice.partitions is a part of the row h of sluice.histories.
const attached = `exists (select from pg_inherits where inhrelid = p.relation::oid and inhparent = h.relation::oid)`

// parts returns those whose row p meets a condition, oldest first.
func (b *book) parts(ctx context.Context, tx pgx.Tx, condition string) ([]part, error) {
	rows, _ := tx.Query(ctx, `select p.period, p.relation::text, c.relname, p.token, p.restored
		from sluice.histories h join sluice.partitions p on p.history_id = h.id join pg_class c on c.oid = p.relation::oid
		where h.id = $1 and `+attached+` and `+condition+` order by p.period`, b.id)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[part])
}

// add makes a period's partition. It is filled before it is attached, which
// holds up no reader, and its constraint spares the server a scan.
func (b *book) add(ctx context.Context, tx pgx.Tx, label time.Time, fill func(ident string) error) error {
	name, err := partition.Name(ctx, tx, b.name, b.every.Suffix(label, b.zone))
	if err != nil {
		return err
	}
	ident, ds := name.Sanitize(), b.literal(label)
	_, err = tx.Exec(ctx, fmt.Sprintf("create table %s (like %s including defaults including constraints including generated, check (ds = %s))", ident, b.ident(), ds))
	if err != nil {
		return err
	}
	if err := fill(ident); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, fmt.Sprintf("alter table %s attach partition %s for values in (%s)", b.ident(), ident, ds)); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `insert into sluice.partitions (history_id, period, relation) values ($1, $2, to_regclass($3))
		on conflict (history_id, period) do update set relation = excluded.relation`, b.id, label, ident)
	return err
}
