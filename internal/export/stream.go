package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/sluice/sluice/internal/dataset"
)

const (
	maxStreams = 8
	// maxSpool is how large a stream's file may grow before its reader has caught up.
	maxSpool = 4 << 30
)

// streams has a token for each Stream in hand, since they share the temporary folder.
var streams = make(chan struct{}, maxStreams)

// Stream is Write for a w that may be slow. The table is read at the database's
// pace, and what w has yet to take waits in a temporary file. So a slow reader
// holds no connection, lock or snapshot.
func Stream(ctx context.Context, w io.Writer, q *dataset.Query, f Format) (rows int64, err error) {
	select {
	case streams <- struct{}{}:
		defer func() { <-streams }()
	default:
		return 0, dataset.Errorf(dataset.ErrBusy, "%d downloads are running already. Try again shortly", maxStreams)
	}
	s, err := newSpool(maxSpool)
	if err != nil {
		return 0, err
	}
	defer s.file.Close()
	ctx, cancel := context.WithCancel(ctx)
	var writer sync.WaitGroup
	writer.Go(func() {
		defer s.end()
		rows, err = Write(ctx, s, q, f)
	})
	_, copying := io.CopyBuffer(struct{ io.Writer }{w}, s, make([]byte, chunkSize))
	cancel()
	writer.Wait()
	return rows, cmp.Or(copying, err)
}

// spool is a pipe whose writer never waits.
type spool struct {
	file  *os.File
	limit int64

	mu            sync.Mutex
	changed       sync.Cond
	read, written int64
	ended         bool
}

func newSpool(limit int64) (*spool, error) {
	file, err := os.CreateTemp("", "sluice-export-")
	if err != nil {
		return nil, fmt.Errorf("%w. Set TMPDIR to a folder that Sluice may write to", err)
	}
	_ = os.Remove(file.Name()) // it lasts while it is open, and no kill leaves it behind
	s := &spool{file: file, limit: limit}
	s.changed.L = &s.mu
	return s, nil
}

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read == s.written {
		s.read, s.written = 0, 0
	}
	if s.written > s.limit {
		return 0, dataset.Errorf(dataset.ErrBusy, "the reader has not kept up for %d MiB. Narrow the export, or write it to a file", s.limit>>20)
	}
	n, err := s.file.WriteAt(p, s.written)
	s.written += int64(n)
	s.changed.Signal()
	return n, err
}

func (s *spool) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.changed.Signal()
}

func (s *spool) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.read == s.written {
		if s.ended {
			return 0, io.EOF
		}
		s.changed.Wait()
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.written-s.read)], s.read)
	s.read += int64(n)
	return n, err
}
