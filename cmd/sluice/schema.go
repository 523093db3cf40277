package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/pipeline"
)

func newSchema(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of pipeline files",
		Long: `Prints the JSON Schema of pipeline files, for completion in an editor. Save it, and start a file with:

  # yaml-language-server: $schema=pipeline.schema.json`,
		Example:           `  sluice schema > pipeline.schema.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(pipeline.Schema())
			return err
		},
	}
}
