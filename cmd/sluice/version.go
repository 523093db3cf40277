package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
)

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  sluice version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(*cobra.Command, []string) {
			a.stdout.Sayf("sluice %s %s %s/%s", host.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
