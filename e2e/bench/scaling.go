package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/queue"
)

// manyPages is an edition for the measures of scaling. They add delay and use
// small pages, because a few cores cannot show scaling otherwise.
func (b *bench) manyPages() edition {
	return newEdition(min(b.records, 40_000), 100).renderedAhead()
}

// concurrency compares 8 requests in flight with 1, on a slow source.
func (b *bench) concurrency(ctx context.Context) ([]figure, error) {
	slow := b.manyPages()
	slow.latency = 100 * time.Millisecond
	taken := map[int]*samples{1: {}, 8: {}}
	for range b.rounds {
		for _, n := range []int{1, 8} {
			task := fmt.Sprintf("  orders: {path: /orders, deletes: all, concurrency: %d}\n", n)
			if err := b.fillFresh(ctx, fmt.Sprint("concurrency ", n), task, slow, taken[n]); err != nil {
				return nil, err
			}
		}
	}
	name := fmt.Sprintf("Concurrency 1 / 8, %d pages of 100 ms", len(slow.pages))
	return []figure{ratio(name, taken[1].seconds(), taken[8].seconds(), "s", 6, 7.5)}, nil
}

// backlogTasks each queue an edition. One task may not have enough pages in flight
// to keep four loaders busy for longer than they take to start.
const backlogTasks = 4

// loaders compares 4 loader processes with 1, on a distant database.
func (b *bench) loaders(ctx context.Context) ([]figure, error) {
	backlog, tasks := b.manyPages(), snapshotTask
	for i := 1; i < backlogTasks; i++ {
		tasks += fmt.Sprintf("  orders_%d: {path: /orders, deletes: all}\n", i)
	}
	b.api.serve(backlog)
	taken := map[int]*samples{1: {}, 4: {}}
	for range b.rounds {
		for _, n := range []int{1, 4} {
			err := b.at(ctx, backlog.pageSize, tasks, func(s *site) error { return taken[n].add(s.drain(ctx, backlog, n)) })
			if err != nil {
				return nil, err
			}
		}
	}
	name := fmt.Sprintf("Loaders 1 / 4, %d pages, %s away", backlogTasks*len(backlog.pages), b.delay)
	return []figure{ratio(name, taken[1].seconds(), taken[4].seconds(), "s", 3, 3.6)}, nil
}

// drain queues a whole edition for each task, starts loaders, and times them from their
// first commit to their last.
func (s *site) drain(ctx context.Context, e edition, loaders int) (taken sample, err error) {
	nats, err := s.startNATS(ctx)
	if err != nil {
		return taken, err
	}
	defer nats.Close()
	streams, err := queue.Connect(ctx, queue.Config{URL: nats.URL})
	if err != nil {
		return taken, err
	}
	defer streams.Close()
	proxy, err := rig.NewProxy(s.url)
	if err != nil {
		return taken, err
	}
	defer proxy.Close()
	proxy.Delay(s.delay)

	c := crew{site: s}
	defer c.dismiss()
	c.hire("normalizer")
	run := c.hire("sluice", "run", pipelineFile, "--fetch-only", "--json")
	queued := int64(backlogTasks * len(e.pages))
	c.await(ctx, streams, func(b queue.Backlog) bool { return b.Batches >= queued })
	if _, err := s.admin.Exec(ctx, "checkpoint"); err != nil {
		return taken, err
	}
	for range loaders {
		c.hire("loader", "--db", proxy.URL)
	}
	c.await(ctx, streams, func(b queue.Backlog) bool { queued = max(queued, b.Batches); return b.Batches < queued })
	began := time.Now()
	if c.await(ctx, streams, func(b queue.Backlog) bool { return b.Batches == 0 }); c.err != nil {
		return taken, c.err
	}
	taken.wall = time.Since(began)
	log.Printf("%-24s %7.2f s   %d batches", fmt.Sprint("loaders ", loaders), taken.wall.Seconds(), queued)
	return taken, errors.Join(loading(backlogTasks*len(e.live)).check(run), s.holds(ctx, e))
}

// crew is the processes of one drain. After an error, its methods do nothing.
type crew struct {
	*site
	processes []*rig.Process
	err       error
}

func (c *crew) hire(program string, args ...string) (process *rig.Process) {
	var command rig.Command
	if c.err == nil {
		command, c.err = c.command(program, args...)
	}
	if c.err == nil {
		process, c.err = rig.Launch(command)
	}
	if c.err == nil {
		c.processes = append(c.processes, process)
	}
	return process
}

// await looks at the backlog until it is as wanted.
func (c *crew) await(ctx context.Context, streams *queue.Queue, wanted func(queue.Backlog) bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*rig.Patience)
	defer cancel()
	for tick := time.Tick(10 * time.Millisecond); c.err == nil; <-tick {
		backlog, err := streams.Backlog(ctx)
		if err == nil && wanted(backlog) {
			return
		}
		c.err = errors.Join(err, c.failure())
	}
}

func (c *crew) failure() error {
	for _, process := range c.processes {
		if !process.Running() {
			result, _ := process.Wait(longest)
			if err := result.Expect(0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *crew) dismiss() {
	for _, process := range c.processes {
		process.Kill()
	}
}
