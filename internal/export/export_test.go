package export

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// queryAll returns the query of every row of d, which sql makes.
func queryAll(t *testing.T, sql string) (*store.DB, *dataset.Query) {
	db, err := store.Open(t.Context(), testbed.Database(t), 2)
	check(t, err)
	t.Cleanup(db.Close)
	_, err = db.Exec(t.Context(), sql)
	check(t, err)
	catalog, err := dataset.Open(t.Context(), db)
	check(t, err)
	t.Cleanup(catalog.Close)
	catalog.Declare([]*pipeline.Pipeline{{Datasets: []*pipeline.Dataset{{
		Name: "d", Schema: "public", Table: "d", Key: []string{"id"}, Zone: time.UTC, Timeout: time.Minute,
		Fields: []pipeline.DatasetField{{Column: pipeline.OtherFields}},
	}}}})
	d, err := catalog.Describe(t.Context(), "", "d")
	check(t, err)
	q, err := d.Query(nil)
	check(t, err)
	return db, q
}

const manyRows = `create table many as select n id, md5(n::text) || repeat('x', 500) filler from generate_series(1, 30000) n;
	alter table many add primary key (id); analyze many;`

func TestAnExportThatFailsDoesNotLookWhole(t *testing.T) {
	db, q := queryAll(t, manyRows+`create view d as select *, 1 / (30000 - id) doom from many`)
	failed := func(f Format) []byte {
		var out bytes.Buffer
		if _, err := Stream(t.Context(), &out, q, f); !errors.Is(err, dataset.ErrUnavailable) {
			t.Fatalf("%s ended with %v", f, err)
		}
		return out.Bytes()
	}
	if _, err := readCSV(failed(CSV)); err == nil {
		t.Error("the CSV can be read")
	}
	if out := failed(JSONLines); !bytes.HasSuffix(out, []byte("}\n"+`{"error":"the export failed here`)) {
		t.Errorf("the JSON Lines end in %q", out[max(0, len(out)-50):])
	}
	if out := failed(XLSX); len(out) == 0 {
		t.Error("no xlsx was streamed")
	} else if _, err := zip.NewReader(bytes.NewReader(out), int64(len(out))); err == nil {
		t.Error("the xlsx can be opened")
	}
	if out := failed(Parquet); len(out) > len("PAR1") && bytes.HasSuffix(out, []byte("PAR1")) {
		t.Error("the Parquet has a footer")
	}

	_, err := db.Exec(t.Context(), "drop view d")
	check(t, err)
	for _, f := range Formats {
		if out := failed(f); len(out) > 0 {
			t.Errorf("%s wrote %q before it had a row", f, out)
		}
	}
}

func TestAStalledReaderHoldsNoLock(t *testing.T) {
	db, q := queryAll(t, manyRows+`alter table many rename to d`)
	r, w := io.Pipe()
	go func() {
		_, err := Stream(t.Context(), w, q, RawCSV)
		w.CloseWithError(err)
	}()
	_, err := r.Read(make([]byte, 1))
	check(t, err)
	_, err = db.Exec(t.Context(), "set local lock_timeout = '1min'; drop table d")
	check(t, err)
	rest, err := io.ReadAll(r)
	if check(t, err); bytes.Count(rest, []byte("\n")) != 1+30000 {
		t.Errorf("%d lines came", bytes.Count(rest, []byte("\n")))
	}
}

func TestAReaderThatLeavesEndsItsExport(t *testing.T) {
	_, q := queryAll(t, manyRows+`alter table many rename to d`)
	r, w := io.Pipe()
	r.Close()
	for range maxStreams + 1 {
		if _, err := Stream(t.Context(), w, q, JSONLines); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("it ended with %v", err)
		}
	}
}

func TestASpoolIsBoundedByWhatIsUnread(t *testing.T) {
	s, err := newSpool(5)
	check(t, err)
	defer s.file.Close()
	for _, text := range []string{"first", "second", "third"} {
		_, err = io.WriteString(s, text)
		check(t, err)
		got := make([]byte, 9)
		if n, err := s.Read(got); err != nil || string(got[:n]) != text {
			t.Fatalf("read %q, %v", got[:n], err)
		}
	}
	_, err = io.WriteString(s, "unread")
	check(t, err)
	if _, err = io.WriteString(s, "more"); err == nil || !strings.Contains(err.Error(), "not kept up") {
		t.Errorf("past the limit: %v", err)
	}
}
