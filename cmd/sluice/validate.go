package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
)

func newValidate(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check pipeline files",
		Long: `Checks pipeline files, and lists each problem with its file, line and key.
It needs the variables that a file uses, and contacts nothing.`,
		Example:           "  sluice validate shop.yaml",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFiles,
		RunE: func(_ *cobra.Command, files []string) error {
			pipelines, err := host.Pipelines(files...)
			if err != nil {
				return err
			}
			for _, p := range pipelines {
				for _, warning := range p.Warnings {
					a.stderr.Sayf("warning: %s", warning)
				}
				a.stdout.Sayf("%s is valid: the pipeline %s, with %s.", p.File, p.Name, count(len(p.Tasks), "task"))
			}
			return nil
		},
	}
}
