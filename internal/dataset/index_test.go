package dataset

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

const (
	indexed    = `create table d (owner int, type text, id int, "Status" text, title text, at timestamptz, amount numeric, primary key (owner, type, id))`
	indexNeeds = `scope: {type: ads}, filters: {owner: equal, Status: one_of, title: prefix, at: range, id: range}, required: owner, sort: [-at, [amount, -at]]`
)

func (s *shop) lacksNothing() {
	s.Helper()
	if missing := s.describe().MissingIndexes(); len(missing) > 0 {
		s.Errorf("still missing: %q", missing)
	}
	if invalid := s.column(`select indexrelid::regclass::text from pg_index where not indisvalid`); len(invalid) > 0 {
		s.Errorf("left invalid: %q", invalid)
	}
}

func TestTheUsersTableIsLeftAloneAndItsIndexesPrinted(t *testing.T) {
	s := newShop(t, indexed+`; create index on d (type, owner, at desc, id desc, title)`)
	s.declare(indexNeeds)
	want := []string{
		`create index concurrently on public.d (owner, type, amount, at desc, id desc);`,
		`create index concurrently on public.d (owner, type, "Status", at, id);`,
		`create index concurrently on public.d (owner, type, title text_pattern_ops);`,
	}
	if log := s.index(); !strings.Contains(log, want[0]) {
		t.Errorf("it logged: %s", log)
	}
	if got := s.describe().MissingIndexes(); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	for _, statement := range want {
		s.exec(statement)
	}
	s.lacksNothing()
}

func TestAnIndexRefusesNoLongText(t *testing.T) {
	s := newShop(t, indexed)
	s.own()
	s.declare(indexNeeds)
	s.index()
	s.lacksNothing()
	s.exec(`insert into d select 1, 'ads', 1, noise, noise from (select string_agg(md5(n::text), '') noise from generate_series(1, 1000) n) long`)
	s.gives("owner=1&title.prefix=c4ca", "1")
}

func TestAPrefixIsIndexedInEachTypeOfText(t *testing.T) {
	s := newShop(t, `create table d (id int primary key, a text, b varchar(9), c char(9))`)
	s.own()
	s.declare(`filters: {a: prefix, b: prefix, c: prefix}`)
	s.index()
	s.lacksNothing()
}

func TestAPartitionedTableIsIndexedPartByPart(t *testing.T) {
	s := newShop(t, `create table d (id int, at date, title text) partition by range (at);
		create table old partition of d for values from (minvalue) to ('2025-01-01'); create table new partition of d default`)
	s.own()
	s.declare(`key: id, sort: -at, filters: {title: equal}`)
	if log := s.index(); strings.Count(log, "made an index") != 2 {
		t.Errorf("it logged: %s", log)
	}
	s.lacksNothing()
}

func TestABuildLetsRowsInAndGivesWayToANewColumn(t *testing.T) {
	s := newShop(t, indexed)
	s.own()
	s.declare(indexNeeds)
	// A build cannot finish while an older snapshot is open.
	old, err := s.db.BeginTx(t.Context(), pgx.TxOptions{BeginQuery: "begin isolation level repeatable read; select 1"})
	s.check(err)
	defer old.Rollback(t.Context()) //nolint:errcheck // for when the test fails
	ended := make(chan string)
	go func() { ended <- s.index() }()
	s.until(`select phase from pg_stat_progress_create_index where datname = current_database() and phase = 'waiting for old snapshots'`)

	if log := s.index(); log != "" {
		t.Errorf("a second indexer logged: %s", log)
	}
	s.exec(`insert into d values (1, 'ads', 1)`)
	s.exec(`set local lock_timeout = '30s'; alter table d add note text`)
	if log := <-ended; log != "" {
		t.Errorf("the build that gave way logged: %s", log)
	}
	s.check(old.Rollback(t.Context()))
	s.index()
	s.lacksNothing()
}
