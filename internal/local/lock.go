package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// lock is an advisory lock on an open file or folder. A child process that
// inherits the file shares the lock.
type lock struct{ file *os.File }

// openLock opens the lock file at path, making it if needed.
func openLock(path string) (lock, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	return lock{file}, err
}

// try takes the lock for this holder alone, unless another has it.
func (l lock) try() (bool, error) {
	err := l.flock(syscall.LOCK_EX | syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// wait takes the lock for this holder alone.
func (l lock) wait(ctx context.Context) error { return poll(ctx, l.try) }

// share takes the lock beside any others that share it.
func (l lock) share() error { return l.flock(syscall.LOCK_SH) }

// release frees the lock and closes its file. Closing alone would leave it
// held for a moment by any child that is between fork and exec.
func (l lock) release() {
	_ = l.flock(syscall.LOCK_UN)
	_ = l.file.Close()
}

func (l lock) flock(how int) error {
	if err := syscall.Flock(int(l.file.Fd()), how); err != nil {
		return fmt.Errorf("lock %s: %w", l.file.Name(), err)
	}
	return nil
}
