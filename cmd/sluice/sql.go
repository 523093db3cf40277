package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
)

func newSQL(a *app) *cobra.Command {
	var asJSON, asCSV bool
	cmd := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Query the database in use, the private one too",
		Long: `Runs SQL and prints each result as it arrives. A QUERY of - is read from standard input.
Several statements run as one transaction, unless they begin and commit their own.
With no QUERY, it lists the tables.`,
		Example: `  sluice sql 'select id, pay_amount from orders where is_delete = 0 limit 10'
  sluice sql --csv 'table orders' > orders.csv
  sluice sql --json - < report.sql`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			query, err := readQuery(args, cmd.InOrStdin())
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.sql(cmd.Context(), query, a.rowsAsJSON)
			case asCSV:
				return a.sql(cmd.Context(), query, a.rowsAsCSV)
			}
			return a.sql(cmd.Context(), query, a.rowsAsTable)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each result as a JSON array of objects")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print each result as CSV, with a header")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

// listTables leaves out Sluice's own schema, the system's, and partitions.
const listTables = `select nspname schema, relname "table" from pg_class join pg_namespace n on n.oid = relnamespace
	where relkind in ('r', 'p', 'v', 'm') and not relispartition and nspname !~ '^(pg_|(sluice|information_schema)$)' order by 1, 2`

func readQuery(args []string, stdin io.Reader) (string, error) {
	if len(args) == 0 {
		return listTables, nil
	}
	query := args[0]
	if query == "-" {
		text, err := io.ReadAll(stdin)
		if err != nil {
			return "", fmt.Errorf("read the query: %w", err)
		}
		query = string(text)
	}
	if strings.TrimSpace(query) == "" {
		return "", host.Usage(errors.New("the query is empty"))
	}
	if clientCopy.MatchString(query) {
		return "", host.Usage(errors.New("COPY to or from the client is not supported. Export with --csv, and import with psql"))
	}
	return query, nil
}

// clientCopy matches the statements whose data would be dropped, or awaited for ever.
var clientCopy = regexp.MustCompile(`(?im)(^|;)\s*copy\b[^;]*\b(from|to)\s+std(in|out)\b`)

func (a *app) sql(ctx context.Context, query string, printRows func(*pgconn.ResultReader) error) error {
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	pooled, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack().PgConn()
	defer hangUp(conn)

	results, changed := conn.Exec(ctx, query), false
	for err == nil && results.NextResult() {
		result := results.ResultReader()
		if len(result.FieldDescriptions()) > 0 {
			err = printRows(result)
		} else if tag, failure := result.Close(); failure == nil {
			a.stderr.Sayf("%s", tag)
			changed = true
		}
	}
	if err == nil {
		err = results.Close()
	}
	if err != nil {
		return serverError(err, changed)
	}
	if conn.TxStatus() != 'I' {
		return errors.New("the query began a transaction and did not end it, so it was rolled back. Add a commit")
	}
	return nil
}

// hangUp closes a connection, and waits until a query that was interrupted has been cancelled on the server.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the outcome is known by now
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

// serverError keeps the server's detail and hint, which are often the next step.
func serverError(err error, changed bool) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	lines := slices.DeleteFunc([]string{refusal.Message, refusal.Detail, refusal.Hint}, func(line string) bool { return line == "" })
	if changed {
		lines = append(lines, "What came before it was rolled back, unless the query had committed it.")
	}
	return errors.New(strings.Join(lines, "\n"))
}
