package host

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// The exit statuses of every program, besides 0.
const (
	ExitFailed = 1
	ExitUsage  = 2
	ExitHeld   = 3
)

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

// Usage marks an error as the fault of a command line, a variable or a file. Nil stays nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// ExitStatus is the status with which err ends a program.
func ExitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(usageError)):
		return ExitUsage
	}
	return ExitFailed
}

// Main runs a program and exits with its status. The first SIGINT or SIGTERM
// ends its context, and the second ends the process.
func Main(program func(ctx context.Context, args []string) int) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(ExitFailed)
	}()
	// Otherwise a reader that leaves, as head does, would end the process before it stops its servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go holdMemory(ctx)
	os.Exit(program(ctx, os.Args[1:]))
}
