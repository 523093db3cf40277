package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// CopyEmpty gives another schema a table that takes rows as the one of that
// name does, if there is one. The copy has no trigger, foreign key or sequence of the original's.
func CopyEmpty(ctx context.Context, tx pgx.Tx, name, from, to string) error {
	original, twin := pgx.Identifier{from, name}.Sanitize(), pgx.Identifier{to, name}.Sanitize()
	var wanted bool
	if err := tx.QueryRow(ctx, `select to_regclass($1) is not null and to_regclass($2) is null`, original, twin).Scan(&wanted); err != nil || !wanted {
		return err
	}
	var partitioning string
	if err := tx.QueryRow(ctx, `select coalesce('partition by ' || pg_get_partkeydef(to_regclass($1)), '')`, original).Scan(&partitioning); err != nil {
		return err
	}
	statements := []string{fmt.Sprintf("create table %s (like %s including all) %s", twin, original, partitioning)}
	rows, _ := tx.Query(ctx, `
		select format('create sequence if not exists %I.sluice_serial; alter table %s alter %I set default nextval(%L)', $2::text, $3::text, attname, quote_ident($2) || '.sluice_serial')
		from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
		where adrelid = to_regclass($1) and pg_get_expr(adbin, adrelid) ~ 'nextval\('
		union all
		select format('create table %I.%I partition of %s %s', $2::text, relname, $3::text, pg_get_expr(relpartbound, oid))
		from pg_inherits join pg_class on oid = inhrelid where inhparent = to_regclass($1) and relispartition`, original, to, twin)
	more, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil {
		_, err = tx.Exec(ctx, strings.Join(append(statements, more...), "; "))
	}
	if err != nil {
		return fmt.Errorf("copy %s.%s: %w", from, name, err)
	}
	_, err = tx.Exec(ctx, `
		with original as (select * from sluice.tables where (schema_name, table_name) = ($1, $3) and relation = to_regclass($4)),
		twin as (insert into sluice.tables (schema_name, table_name, made) select $2, $3, made from original returning id)
		insert into sluice.fields select twin.id, pipeline, task, path, column_name, added from twin, original join sluice.fields on table_id = original.id`, from, to, name, original)
	return err
}

// DropSchema removes a schema of copies, with their ledgers.
func DropSchema(ctx context.Context, tx pgx.Tx, schema string) error {
	rows, _ := tx.Query(ctx, `delete from sluice.tables where schema_name = $1 returning id`, schema)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	if err != nil {
		return err
	}
	statements := []string{"drop schema if exists " + pgx.Identifier{schema}.Sanitize() + " cascade"}
	for _, id := range ids {
		t := &Table{id: id}
		statements = append(statements, "drop table if exists "+t.Ledger()+", "+t.ChangeLog())
	}
	_, err = tx.Exec(ctx, strings.Join(statements, "; "))
	return err
}
