package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/alert"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func newAlerts(a *app) *cobra.Command {
	var try bool
	cmd := &cobra.Command{
		Use:   "alerts FILE",
		Short: "List the receivers of alerts, or try them",
		Long: `Lists a pipeline's receivers, with the alerts that each has yet to take and why.
With --try it sends each a trial message instead, and needs no database.`,
		Example: `  sluice alerts shop.yaml
  sluice alerts shop.yaml --try`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, _, err := loadTasks(args[0], nil)
			switch {
			case err != nil:
				return err
			case len(p.Receivers) == 0:
				return host.Usage(fmt.Errorf("%s has no alerts", p.File))
			case try:
				return a.tryReceivers(cmd.Context(), p)
			}
			return a.listReceivers(cmd.Context(), p)
		},
	}
	cmd.Flags().BoolVar(&try, "try", false, "send each receiver a trial message")
	return cmd
}

// tryReceivers spares a webhook with a body of its own, which could not tell a trial from the real thing.
func (a *app) tryReceivers(ctx context.Context, p *pipeline.Pipeline) (status error) {
	for _, to := range p.Receivers {
		if to.Body != "" {
			a.stdout.Sayf("%s: not tried, since its body would start whatever it starts", to.Name)
		} else if err := alert.Try(ctx, p, to); err != nil {
			a.stdout.Sayf("%s: failed: %v", to.Name, err)
			status = exit(host.ExitFailed)
		} else {
			a.stdout.Sayf("%s: sent", to.Name)
		}
	}
	return status
}

func (a *app) listReceivers(ctx context.Context, p *pipeline.Pipeline) error {
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	unsent, err := db.Unsent(ctx, p.Name)
	if err != nil {
		return err
	}
	table := a.stdout.Table([]screen.Column{{Name: "RECEIVER"}, {Name: "WHEN"}, {Name: "WAITING", Right: true}, {Name: "SINCE"}, {Name: "LAST TRY"}}...)
	for _, to := range p.Receivers {
		events := strings.Join(each(to.Events, func(e pipeline.Event) string { return string(e) }), ", ")
		if i := slices.IndexFunc(unsent, func(u store.Unsent) bool { return u.Receiver == to.Name }); i >= 0 {
			table.Row(to.Name, events, fmt.Sprint(unsent[i].Alerts), humanize.Time(unsent[i].Since), unsent[i].Error)
		} else {
			table.Row(to.Name, events, "0", none, none)
		}
	}
	return table.Flush()
}
