package local

import (
	"context"
	"errors"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

func connect(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return js
}

func makeStream(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
	must(t, err)
}

func findStream(js jetstream.JetStream) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := js.Stream(ctx, "S")
	return err
}

func TestNATSNeedsItsToken(t *testing.T) {
	server := open(t, "nats", t.TempDir())
	if got := connect(t, server.URL).Conn().MaxPayload(); got != 8<<20 {
		t.Errorf("max_payload is %d", got)
	}
	bare, err := url.Parse(server.URL)
	must(t, err)
	bare.User = nil
	if _, err := nats.Connect(bare.String()); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("without the token: %v", err)
	}
}

func TestEachDatabaseHasItsOwnStreams(t *testing.T) {
	dir := t.TempDir()
	makeStream(t, connect(t, open(t, "nats", dir).URL))
	other, err := NATS(t.Context(), dir, "../two")
	must(t, err)
	defer other.Close()
	if err := findStream(connect(t, other.URL)); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Fatalf("got %v, want no stream", err)
	}
}

func TestAJoinerTakesOverFromTheHost(t *testing.T) {
	for name, end := range map[string]func(*command, *testing.T){"exit": (*command).exit, "kill": (*command).kill} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			host := newCommand("nats", dir).hold(t)
			joiner := open(t, "nats", dir)
			if joiner.URL != host.url {
				t.Fatal("the joiner has another URL than the host")
			}
			js := connect(t, joiner.URL)
			makeStream(t, js)
			end(host, t)
			eventually(t, func() error { return findStream(js) })
		})
	}
}

func TestManyCommandsShareNATS(t *testing.T) {
	dir := t.TempDir()
	var commands errgroup.Group
	for range 6 {
		commands.Go(func() error {
			for range 5 {
				server, err := NATS(t.Context(), dir, "one")
				if err != nil {
					return err
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				err = poll(ctx, func() (bool, error) {
					conn, err := nats.Connect(server.URL)
					conn.Close()
					return err == nil, nil
				})
				cancel()
				if err := errors.Join(err, server.Close()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, commands.Wait())
}

func TestNATSKeepsItsStreamsWhenItsPortIsTaken(t *testing.T) {
	dir := t.TempDir()
	first := open(t, "nats", dir)
	makeStream(t, connect(t, first.URL))
	must(t, first.Close())
	occupy(t, first.URL)
	must(t, findStream(connect(t, open(t, "nats", dir).URL)))
}

func TestTheDataFolderMayBeDeletedAfterAKill(t *testing.T) {
	dir := t.TempDir()
	host := newCommand("nats", dir).hold(t)
	makeStream(t, connect(t, host.url))
	host.kill(t)
	must(t, os.RemoveAll(dir))
	makeStream(t, connect(t, open(t, "nats", dir).URL))
}
