package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// patience bounds a start or a stop, which may have gigabytes of log to replay or flush.
const patience = 5 * time.Minute

// Postgres starts the private PostgreSQL in the data folder, making it first
// if needed, or joins it if it runs. ctx bounds only the start.
//
// The server outlives a killed command, and the next one adopts it. If the
// server is killed, a command that uses it starts it again at the same URL.
func Postgres(ctx context.Context, dataDir string) (*Server, error) {
	return openPostgres(ctx, dataDir, true)
}

// ScratchPostgres is Postgres without fsync: quicker, and ruined by a power cut.
func ScratchPostgres(ctx context.Context, dataDir string) (*Server, error) {
	return openPostgres(ctx, dataDir, false)
}

// postgres is one command's use of the private PostgreSQL.
type postgres struct {
	home    *home
	cluster cluster
	url     *url.URL
}

func openPostgres(ctx context.Context, dataDir string, durable bool) (*Server, error) {
	home, err := openHome(dataDir, "postgres")
	if err != nil {
		return nil, fmt.Errorf("start the private PostgreSQL: %w", err)
	}
	p := &postgres{home: home, cluster: cluster{dir: home.path("cluster"), log: home.path("server.log"), durable: durable}}
	if err := home.inTurn(ctx, func() error { return p.join(ctx) }); err != nil {
		home.users.release()
		return nil, fmt.Errorf("start the private PostgreSQL: %w", err)
	}
	return tend(p.url.String(), 500*time.Millisecond, p.revive, p.leave), nil
}

func (p *postgres) join(ctx context.Context) error {
	alone, err := p.home.enter()
	if err != nil {
		return err
	}
	fresh := &url.URL{Scheme: "postgres", User: url.UserPassword("sluice", rand.Text()), Path: "/postgres", RawQuery: "sslmode=disable"}
	if p.url, err = p.home.address(fresh, alone && !p.cluster.running()); err != nil {
		return err
	}
	if missing(p.cluster.dir) {
		if err := p.cluster.create(ctx, p.url.User); err != nil {
			return err
		}
	}
	if err = p.serve(ctx); err != nil && alone {
		return errors.Join(err, p.cluster.stop())
	}
	return err
}

// serve returns once the server accepts connections, and starts it if none of
// its processes is left. Call it in turn.
func (p *postgres) serve(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it does not answer. See %s", p.cluster.log))
	defer cancel()
	started := false
	return poll(ctx, func() (bool, error) {
		switch {
		case p.cluster.running():
			return p.answers(ctx)
		case started:
			return false, p.cluster.failure()
		}
		started = true
		return false, p.cluster.start(p.url.Port())
	})
}

// answers reports whether the server is past starting up. A refused password is an error.
func (p *postgres) answers(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, p.url.String())
	if err == nil {
		return true, conn.Close(ctx)
	}
	const cannotConnectNow = "57P03"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != cannotConnectNow {
		return false, fmt.Errorf("connect with the URL in %s: %w", p.home.path("url"), refusal)
	}
	return false, nil
}

// revive starts a server that has died. A failure is in the server's log, and
// shows to callers as an outage until a later try works.
func (p *postgres) revive(ctx context.Context) {
	_ = p.home.inTurn(ctx, func() error {
		if p.cluster.running() {
			return nil
		}
		return p.serve(ctx)
	})
}

func (p *postgres) leave() error {
	defer p.home.users.release()
	if missing(p.home.dir) {
		return nil // a server whose folder is gone stops by itself
	}
	err := p.home.inTurn(context.Background(), func() error {
		// Released in turn, or two that leave together could each count on the other.
		defer p.home.users.release()
		if last, err := p.home.users.try(); !last {
			return err
		}
		return p.cluster.stop()
	})
	if err != nil {
		return fmt.Errorf("stop the private PostgreSQL: %w", err)
	}
	return nil
}
