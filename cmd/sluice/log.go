package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
)

// configure reads the variables and starts the log. Only serve logs all that
// the services do, unless --log-level says otherwise.
func (a *app) configure(cmd *cobra.Command) error {
	if err := host.NotEmpty(cmd.Flags(), "data-dir", "from", "to", "set", "conflict"); err != nil {
		return err
	}
	if err := a.host.Configure(cmd.Flags(), a.stderr); err != nil {
		return err
	}
	if cmd.Name() != "serve" && cmd.Flag("log-level").Value.String() == "" {
		a.host.Log = slog.New(warnings{a.host.Log.Handler()})
	}
	return nil
}

// warnings passes on only warnings, which tell why a command waits. What the
// services log as an error fails a run, and the command's summary reports that.
type warnings struct{ slog.Handler }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}
func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }
