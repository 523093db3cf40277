// Package local runs the private PostgreSQL and the embedded NATS that live in
// the data folder.
//
// Any number of commands may use one folder at once. They agree through file
// locks alone, which the kernel frees however a process ends, so a kill leaves
// nothing to clean up.
package local

import (
	"context"
	"sync"
	"time"
)

// Server is one command's use of a server in the data folder.
type Server struct {
	// URL carries the server's password or token. It holds until Close, even
	// when the server is started again in between.
	URL string

	close func() error
}

// Close ends this command's use of the server, and stops the server unless
// another command needs it. Calls after the first do nothing more.
func (s *Server) Close() error { return s.close() }

// tend returns a Server that calls revive at intervals until it is closed, and
// then calls leave.
func tend(url string, interval time.Duration, revive func(context.Context), leave func() error) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	var tending sync.WaitGroup
	tending.Go(func() {
		for pause(ctx, interval) == nil {
			revive(ctx)
		}
	})
	return &Server{URL: url, close: sync.OnceValue(func() error {
		cancel()
		tending.Wait()
		return leave()
	})}
}

// poll calls try until it is done or fails, or ctx ends.
func poll(ctx context.Context, try func() (done bool, err error)) error {
	for {
		if done, err := try(); done || err != nil {
			return err
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
