package testbed_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func execute(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func TestEachDatabaseIsEmpty(t *testing.T) {
	for range 2 {
		if err := execute(testbed.Database(t), "create table t ()"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPostgresKeepsItsDataUntilWiped(t *testing.T) {
	server := testbed.OwnPostgres(t)
	if err := execute(server.URL, "create table t ()"); err != nil {
		t.Fatal(err)
	}
	server.Stop(t)
	if execute(server.URL, "select") == nil {
		t.Fatal("a stopped server answered")
	}
	server.Start(t)
	if err := execute(server.URL, "table t"); err != nil {
		t.Fatalf("after a restart: %v", err)
	}
	server.Wipe(t)
	if err := execute(server.URL, "create table t ()"); err != nil {
		t.Fatalf("after a wipe: %v", err)
	}
}

func TestNATSKeepsItsStreamsUntilWiped(t *testing.T) {
	server := testbed.OwnNATS(t)
	connect := func() jetstream.JetStream {
		conn, err := nats.Connect(server.URL, nats.NoReconnect())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		if err != nil {
			t.Fatal(err)
		}
		return js
	}
	if _, err := connect().CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"}); err != nil {
		t.Fatal(err)
	}
	server.Restart(t)
	if _, err := connect().Stream(t.Context(), "S"); err != nil {
		t.Fatalf("after a restart: %v", err)
	}
	server.Wipe(t)
	if _, err := connect().Stream(t.Context(), "S"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Fatalf("after a wipe: %v", err)
	}
}
