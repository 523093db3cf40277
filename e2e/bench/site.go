package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/e2e/rig"
)

const (
	pipelineFile = "shop.yaml"
	pipelineHead = `url: %s
defaults:
  ok: {code: 0}
  records: data.list
  paging: {page: page, size: {limit: %d}, total: data.total}
tasks:
`
	snapshotTask = "  orders: {path: /orders, deletes: all}\n"

	// longest bounds one run.
	longest = time.Hour
)

// site is a fresh place to run Sluice: a database, and a folder with a pipeline file.
type site struct {
	*bench
	name, folder, url string
	conn              *pgx.Conn
	env               []string
}

// at calls use with a new site that has these tasks, and then removes the site.
func (b *bench) at(ctx context.Context, pageSize int, tasks string, use func(*site) error) (err error) {
	b.sites++
	s := &site{bench: b, name: fmt.Sprintf("site_%d", b.sites)}
	address, err := url.Parse(b.postgres.URL)
	if err != nil {
		return err
	}
	address.Path = "/" + s.name
	s.folder, s.url = filepath.Join(b.dir, s.name), address.String()
	s.env = []string{"SLUICE_DB=" + s.url}
	if err := os.Mkdir(s.folder, 0o700); err != nil {
		return err
	}
	pipeline := fmt.Sprintf(pipelineHead, b.api.URL, pageSize) + tasks
	if err := os.WriteFile(filepath.Join(s.folder, pipelineFile), []byte(pipeline), 0o600); err != nil {
		return err
	}
	if _, err := b.admin.Exec(ctx, "create database "+s.name); err != nil {
		return fmt.Errorf("create database: %w", err)
	}
	if s.conn, err = pgx.Connect(ctx, s.url); err != nil {
		return err
	}
	return errors.Join(use(s), s.remove())
}

func (s *site) remove() error {
	ctx := context.Background()
	if err := s.conn.Close(ctx); err != nil || s.keep {
		return err
	}
	_, err := s.admin.Exec(ctx, "drop database "+s.name+" with (force)")
	return errors.Join(err, os.RemoveAll(s.folder))
}

func (s *site) command(program string, args ...string) (rig.Command, error) {
	path, err := rig.Build(program)
	return rig.Command{Path: path, Args: args, Env: s.env, Dir: s.folder}, err
}

// run times the whole process of `sluice run`, and checks what it says it did.
func (s *site) run(ctx context.Context, name string, want effect, flags ...string) (sample, error) {
	command, err := s.command("sluice", append([]string{"run", pipelineFile, "--json"}, flags...)...)
	if err != nil {
		return sample{}, err
	}
	return s.timed(ctx, name, func(taken *sample) error {
		process, err := rig.Launch(command)
		if err != nil {
			return err
		}
		taken.peak, taken.cpu = process.PeakMemory(), process.CPU()
		return errors.Join(want.check(process), os.WriteFile(filepath.Join(s.folder, name+".log"), []byte(process.Log()), 0o600))
	})
}

// effect is what some runs must do, in all.
type effect struct {
	// live is how many records the source has in range. A confirming read fetches them again.
	live                       int
	inserted, updated, deleted int64
}

func loading(records int) effect { return effect{live: records, inserted: int64(records)} }

func (want effect) check(process *rig.Process) error {
	result, err := process.Wait(longest)
	if err == nil {
		err = result.Expect(0)
	}
	if err != nil {
		return err
	}
	runs, err := result.Runs()
	if err != nil {
		return err
	}
	var fetched, rejected int64
	got := effect{live: want.live}
	for _, run := range runs {
		c := run.Counts
		fetched, rejected = fetched+c.Fetched, rejected+c.Rejected
		got.inserted, got.updated, got.deleted = got.inserted+c.Inserted, got.updated+c.Updated, got.deleted+c.Deleted
	}
	if got != want || fetched < int64(want.live) || rejected > 0 {
		return fmt.Errorf("want %+v, got:\n%s", want, result.Stdout)
	}
	return nil
}

// holds checks the table itself, since a run's counts are only its own word.
func (s *site) holds(ctx context.Context, e edition) error {
	var live, refunded int64
	err := s.conn.QueryRow(ctx, `select count(*), count(*) filter (where status = 'refunded') from orders where is_delete = 0`).Scan(&live, &refunded)
	if err != nil {
		return fmt.Errorf("count the table's rows: %w", err)
	}
	if want := e.count(e.refunded); live != int64(len(e.live)) || refunded != want {
		return fmt.Errorf("the table has %d live rows and %d refunded; the source has %d and %d", live, refunded, len(e.live), want)
	}
	return nil
}

// fill times a first load of an edition.
func (s *site) fill(ctx context.Context, name string, e edition, flags ...string) (sample, error) {
	return s.follow(ctx, name, e, loading(len(e.live)), flags...)
}

// follow times a run that must leave the table equal to an edition.
func (s *site) follow(ctx context.Context, name string, e edition, want effect, flags ...string) (sample, error) {
	s.api.serve(e)
	taken, err := s.run(ctx, name, want, flags...)
	if err != nil {
		return taken, err
	}
	return taken, s.holds(ctx, e)
}

// fillFresh times a first load of an edition at a site of its own.
func (b *bench) fillFresh(ctx context.Context, name, tasks string, e edition, into *samples) error {
	return b.at(ctx, e.pageSize, tasks, func(s *site) error { return into.add(s.fill(ctx, name, e)) })
}
