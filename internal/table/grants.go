package table

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
)

// grantsSQL returns the statements that give the relation c its grants again. One on a column that has gone is left out.
const grantsSQL = `array(
	select format('do %L', format('begin grant %s %s on %s to %s %s; exception when undefined_column then null; end',
		privilege_type, columns, c.oid::regclass, case grantee when 0 then 'public' else grantee::regrole::text end,
		case when is_grantable then 'with grant option' end))
	from (select null, c.relacl union all select format('(%I)', attname), attacl from pg_attribute where attrelid = c.oid and not attisdropped) a (columns, acl),
		aclexplode(acl))`

// KeepingGrants drops a "table" or a "view", and has create make another of that name with the same grants.
func KeepingGrants(ctx context.Context, tx pgx.Tx, noun, relation string, create func() error) error {
	var grants []string
	if err := tx.QueryRow(ctx, `select `+grantsSQL+` from pg_class c where oid = to_regclass($1)`, relation).Scan(&grants); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "drop "+noun+" "+relation); err != nil {
		return err
	}
	if err := create(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, strings.Join(grants, "; "))
	return err
}
