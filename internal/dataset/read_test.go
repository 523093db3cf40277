package dataset

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestAQueryCannotWriteOrOutstayItsLimit(t *testing.T) {
	s := newShop(t, `create sequence n; create view writes as select nextval('n') id; create view slow as select 1 id from pg_sleep(600)`)
	s.declare("table: writes, key: id")
	s.refuses("", ErrUnavailable, "read-only")
	s.declare("table: slow, key: id, timeout: 1s")
	s.refuses("", ErrTimeout, "limit of 1s")
	s.until(`select '' where not exists (select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep')`)
}

const manyRows = `create table d as select n id, repeat('x', 1000) filler from generate_series(1, 20000) n; alter table d add primary key (id)`

func TestAnExportSeesOneSnapshotAndLeavesConnectionsToOthers(t *testing.T) {
	s := newShop(t, manyRows)
	s.declare("")
	rows := 0
	s.check(s.query("").Each(t.Context(), func([][]byte) error {
		if rows++; rows == 1 {
			s.exec("delete from d where id > 2")
			s.gives("", "1 2")
		}
		return nil
	}))
	if rows != 20000 {
		t.Errorf("it saw %d rows", rows)
	}
}

func TestAnExportGivesWayToANewColumn(t *testing.T) {
	s := newShop(t, manyRows)
	s.own()
	s.declare("")
	s.catalog.grace = 0
	altered := make(chan error, 1)
	err := s.query("").Each(t.Context(), func(row [][]byte) error {
		if string(row[0]) == "1" {
			go func() { _, err := s.db.Exec(t.Context(), "alter table d add b int"); altered <- err }()
		}
		if len(altered) == 0 {
			time.Sleep(time.Millisecond) // a table that takes long to read
		}
		return nil
	})
	if !errors.Is(err, ErrBusy) || !strings.Contains(err.Error(), "gave way") {
		t.Errorf("the export ended with %v", err)
	}
	s.check(<-altered)
}
