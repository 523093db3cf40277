// Command sluice keeps PostgreSQL tables true to paginated APIs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	_ "time/tzdata" // the image has no zone files

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/store"
)

func main() {
	cobra.EnableCommandSorting = false
	host.Main(func(ctx context.Context, args []string) int {
		return execute(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	})
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Keep PostgreSQL tables true to paginated APIs",
		Long: `Sluice keeps PostgreSQL tables true to paginated APIs.

Without --db and --nats it runs a private PostgreSQL and an embedded NATS in its data folder.
Exit status: 0 succeeded, 1 failed, 2 bad usage or file, 3 a run is held.`,
		Example: `  sluice demo
  sluice init https://api.example.com/orders
  sluice run shop.yaml`,
		Version:       host.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group(root, "Start", newDemo(a), newInit(a), newValidate(a), newPreview(a), newSchema(a))
	group(root, "Change", newTest(a), newDiff(a))
	group(root, "Sync", newRun(a), newReplay(a), newServe(a), newTrigger(a))
	group(root, "Look", newStatus(a), newRejects(a), newAlerts(a), newSQL(a), newDatasets(a), newExport(a))
	group(root, "Steer", newApprove(a), newCancel(a), newCursor(a), newPrune(a), newRestore(a))
	root.AddCommand(newSample(a), newVersion(a))
	a.bind(root.PersistentFlags())
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// exit is an exit status whose reason has been printed already.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := newApp(stdout, stderr)
	root := newRoot(a)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		understood = true
		return a.configure(cmd)
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !understood {
		err = host.Usage(fmt.Errorf("%s\nUsage: %s\nSee: %s --help", strings.TrimSpace(err.Error()), cmd.UseLine(), cmd.CommandPath()))
	} else if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	status := a.complain(err)
	if closing := a.complain(a.host.Close()); status == 0 {
		return closing
	}
	return status
}

// complain prints an error, if there is one to print, and returns its exit status.
func (a *app) complain(err error) int {
	if status, said := errors.AsType[exit](err); said {
		return int(status)
	}
	if err != nil && !readerLeft(err) {
		for line := range strings.SplitSeq(store.Explain(err), "\n") {
			a.stderr.Sayf("%s", strings.ReplaceAll(line, "\t", "  "))
		}
	}
	return exitStatus(err)
}

// readerLeft reports that standard output was a pipe to a program, such as head, that has had enough.
func readerLeft(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// exitStatus counts a wish that cannot be met, or that names nothing, as bad usage.
func exitStatus(err error) int {
	if errors.As(err, new(control.Invalid)) || errors.As(err, new(control.Missing)) {
		return host.ExitUsage
	}
	return host.ExitStatus(err)
}
