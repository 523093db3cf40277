package pipeline

import (
	"errors"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Database is how a task reads a SQL table.
type Database struct {
	URL Secret
	// Secrets are the spellings of the URL's password.
	Secrets []Secret
	// MySQL is also set for MariaDB.
	MySQL bool
	// Table is a name, or a schema and a name.
	Table []string
	// Select holds names of columns, or SQL. Where is SQL.
	Select []string
	Where  string
	// ChunkColumn is empty for a table that is read in one lot.
	ChunkColumn string
	ChunkSize   int

	Retry   Retry
	Timeout time.Duration
}

// defaultSilence is longer than an API's timeout, since a count or a sort sends nothing until it is done.
const defaultSilence = 10 * time.Minute

var (
	databaseKey = optional("database", checked(validDatabase).as(address), "The URL of the PostgreSQL, MySQL or MariaDB database that source_table is in.")
	sqlKeys     = []key{
		optional("source_table", checked(validSourceTable), "The table or view to copy, as NAME or SCHEMA.NAME."),
		optional("select", oneOrMore(text), "The columns to copy, or SQL expressions with AS. Default: all."),
		optional("where", text, "A SQL condition that the rows must meet."),
		optional("chunk", mappingOf(validName, integer(1, math.MaxInt32)), "The column by whose ranges the table is split into lots, and the rows in each. Default: one lot."),
	}
)

func isMySQL(scheme string) bool { return scheme == "mysql" || scheme == "mariadb" }

func validDatabase(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil, strings.Contains(text, "#"), strings.Contains(u.Path, "@"), !isMySQL(u.Scheme) && u.Scheme != "postgres" && u.Scheme != "postgresql", u.Opaque != "":
		return errors.New("must be a URL such as postgres://user:password@host/name or mysql://user:password@host/name, with any / ? # % in the password percent-encoded")
	case !isMySQL(u.Scheme):
		return nil
	case u.Hostname() == "":
		return errors.New("needs a host, as in mysql://user:password@host/name")
	}
	for name, values := range u.Query() {
		if name != "tls" || !slices.Contains([]string{"true", "false", "preferred", "skip-verify"}, values[0]) {
			return errors.New("takes only one parameter for MySQL: tls=true, false, preferred or skip-verify")
		}
	}
	return nil
}

func validSourceTable(text string) error {
	if parts := strings.Split(text, "."); len(parts) > 2 || slices.Contains(parts, "") {
		return errors.New("must be NAME or SCHEMA.NAME")
	}
	return validName(text)
}

func (r *resolver) database(n *node) *Database {
	d := &Database{
		URL:     Secret(n.get("database").str()),
		Table:   strings.Split(n.get("source_table").str(), "."),
		Select:  n.get("select").texts(),
		Where:   strings.TrimRight(n.get("where").str(), "; \t\r\n"),
		Retry:   r.retry(n.get("retry")),
		Timeout: n.get("timeout").durationOr(defaultSilence),
	}
	if n.get("database") == nil {
		r.lacks(n, "needs database: the URL of the database that source_table is in")
	}
	if n.get("source_table") == nil {
		r.lacks(n, "needs source_table: the table to copy from database")
	}
	if u, err := url.Parse(string(d.URL)); err == nil {
		d.MySQL = isMySQL(u.Scheme)
		password, _ := u.User.Password()
		for _, secret := range []string{password, u.Query().Get("password"), u.Query().Get("sslpassword")} {
			if secret != "" {
				d.Secrets = append(d.Secrets, Secret(secret), Secret(url.QueryEscape(secret)))
			}
		}
	}
	if chunk := n.get("chunk"); len(chunk.entries()) == 1 {
		d.ChunkColumn, d.ChunkSize = chunk.entries()[0].name, chunk.entries()[0].intOr(1)
	} else if chunk != nil {
		r.fail(chunk, "must name one column and the rows in a lot, as in {id: 10000}")
	}
	return d
}

// checkDatabaseSync is checkSync for a task that sends no requests.
func (r *resolver) checkDatabaseSync(task *node, t *Task) {
	n, sync := task.get("time"), task.get("sync")
	r.unused(n, "an API", "from_param", "to_param")
	switch {
	case t.Sync == SyncFull:
		r.unused(n, "sync: window", "step", "idle", "lookback", "rescan")
	case t.Sync == SyncNew:
		r.fail(sync, "new is for an API's newest-first list; for a table, use window with time.field")
	case n.get("field") == nil:
		r.fail(sync, "window needs time.field: the column that says when a row last changed")
	case n.get("start") == nil:
		r.fail(sync, "window needs time.start: the date from which the first run reads")
	case t.Time.Idle != nil && n.get("step") == nil:
		r.fail(n.get("idle"), "needs time.step for the other hours")
	}
}
