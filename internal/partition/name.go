package partition

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

const maxName = 63

// Name returns a name that is free in a table's schema: the table's own, cut
// short if it must be, and a suffix.
func Name(ctx context.Context, tx pgx.Tx, table pgx.Identifier, suffix string) (pgx.Identifier, error) {
	for n, end := 2, suffix; ; n, end = n+1, fmt.Sprint(suffix, "_", n) {
		stem := strings.ToValidUTF8(table[1][:min(len(table[1]), maxName-len(end))], "")
		name := pgx.Identifier{table[0], stem + end}
		var free bool
		if err := tx.QueryRow(ctx, `select to_regclass($1) is null`, name.Sanitize()).Scan(&free); err != nil || free {
			return name, err
		}
	}
}
