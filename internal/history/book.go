package history

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// form is a kind of history table, as the pipeline file names it.
type form string

const (
	chain       form = "chain"
	incremental form = "incremental"
	full        form = "full"
)

var forms = map[sluicev1.History_Form]form{
	sluicev1.History_FORM_CHAIN: chain, sluicev1.History_FORM_INCREMENTAL: incremental, sluicev1.History_FORM_FULL: full,
}

// book is a history table, and its row in sluice.histories.
type book struct {
	name       pgx.Identifier
	sourceName string
	form       form
	every      period.Every
	zone       *time.Location

	// id is zero until the table is made.
	id int32
	// newest is the label of its last period, and pruned that of the last that was dropped. Either may be zero.
	newest, pruned time.Time
}

func bookOf(task *sluicev1.Task, settings *sluicev1.History, zone *time.Location) *book {
	return &book{
		name: pgx.Identifier{task.GetTarget().GetSchema(), settings.GetTable()}, sourceName: task.GetTarget().GetTable(),
		form: forms[settings.GetForm()], every: period.Every(settings.GetEvery()), zone: zone,
	}
}

func (b *book) String() string { return b.name[0] + "." + b.name[1] }

func (b *book) ident() string { return b.name.Sanitize() }

func (b *book) spell(label time.Time) string { return b.every.Spell(label, b.zone) }

// periodType is the type of the columns that hold a period.
func (b *book) periodType() string {
	if b.every.Dated() {
		return "date"
	}
	return "timestamptz"
}

// literal returns a period as an SQL constant.
func (b *book) literal(label time.Time) string {
	if b.every.Dated() {
		return "'" + b.spell(label) + "'::date"
	}
	return table.TimeLiteral(label)
}

// lock reads the book once no other transaction is writing, pruning or restoring it.
func (b *book) lock(ctx context.Context, tx pgx.Tx) error {
	if err := store.LockHistory.Take(ctx, tx, int64(crc32.ChecksumIEEE([]byte(b.ident())))); err != nil {
		return err
	}
	return b.read(ctx, tx)
}

// read leaves id zero if there is no table of the name. It is an error if one is there that is not this history.
func (b *book) read(ctx context.Context, tx pgx.Tx) error {
	var is book
	var newest, pruned store.Time
	err := tx.QueryRow(ctx, `select coalesce(h.id, 0), coalesce(source, ''), coalesce(form, ''), coalesce(every, ''), newest, pruned
		from pg_class c left join sluice.histories h on h.relation::oid = c.oid and (schema_name, table_name) = ($2, $3)
		where c.oid = to_regclass($1)`, b.ident(), b.name[0], b.name[1]).Scan(&is.id, &is.sourceName, &is.form, &is.every, &newest, &pruned)
	const cure = "Rename or drop it, or name another in history.%s.table"
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		b.id = 0
		return nil
	case err != nil:
		return err
	case is.id == 0:
		return fmt.Errorf("%s exists, and Sluice did not make it. "+cure, b, b.form)
	case is.sourceName != b.sourceName || is.form != b.form || is.every != b.every:
		return fmt.Errorf("%s is the history of %s as %s: {every: %s}, and cannot become another. "+cure, b, is.sourceName, is.form, is.every, b.form)
	}
	b.id, b.newest, b.pruned = is.id, newest.UTC(), pruned.UTC()
	return nil
}

// register notes a table that has just been made. It forgets one that had the name before.
func (b *book) register(ctx context.Context, tx pgx.Tx) (replaces bool, err error) {
	forgotten, err := tx.Exec(ctx, `delete from sluice.histories where (schema_name, table_name) = ($1, $2)`, b.name[0], b.name[1])
	if err != nil {
		return false, err
	}
	err = tx.QueryRow(ctx, `insert into sluice.histories (schema_name, table_name, relation, source, form, every, timezone)
		values ($1, $2, to_regclass($3), $4, $5, $6, $7) returning id`,
		b.name[0], b.name[1], b.ident(), b.sourceName, string(b.form), string(b.every), b.zone.String()).Scan(&b.id)
	return forgotten.RowsAffected() > 0, err
}

// standing is how far a history table has come for one task.
type standing struct {
	// reached is the newest period that any task has recorded for the rows that this one answers for.
	reached time.Time
	// abreast reports that the table has had all the task's earlier changes.
	abreast bool
	// rescoped reports that the task had another scope when it last recorded. No task
	// may be left to close the rows of that one, so this once it answers for all.
	rescoped bool
}

func (b *book) standingOf(ctx context.Context, tx pgx.Tx, task int32, scope map[string]string) (s standing, err error) {
	var newest store.Time
	err = tx.QueryRow(ctx, `select max(newest) filter (where scope <@ $3::jsonb or scope @> $3::jsonb),
			coalesce(bool_or(task_id = $2 and abreast and scope = $3::jsonb), false), coalesce(bool_or(task_id = $2 and scope <> $3::jsonb), false)
		from sluice.history_tasks where history_id = $1`, b.id, task, store.JSON(scope)).Scan(&newest, &s.abreast, &s.rescoped)
	if s.reached = newest.UTC(); s.rescoped {
		s.reached = b.newest
	}
	return s, err
}
