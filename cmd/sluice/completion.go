package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/pipeline"
)

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

// completeFileAndTasks completes FILE [TASK...]. A file that does not load offers no tasks.
func completeFileAndTasks(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeFiles(cmd, args, typed)
	}
	if p, err := pipeline.Load(args[0]); err == nil {
		for _, task := range p.Tasks {
			if strings.HasPrefix(task.Name, typed) && !slices.Contains(args[1:], task.Name) {
				names = append(names, task.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
