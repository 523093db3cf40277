package store

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestProcessesMigrateAtOnce(t *testing.T) {
	url, ids := testbed.Database(t), make([]string, 8)
	var group errgroup.Group
	for i := range ids {
		group.Go(func() error {
			db, err := Open(t.Context(), url, 1)
			if err == nil {
				ids[i] = db.ID
				db.Close()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		if id == "" || id != ids[0] {
			t.Fatalf("the processes found the ids %q", ids)
		}
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	url := testbed.Database(t)
	db, err := Open(t.Context(), url, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(t.Context(), "insert into sluice.migrations (version) values (999)"); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), url, 1); err == nil || !strings.Contains(err.Error(), "Upgrade Sluice") {
		t.Fatal(err)
	}
}
