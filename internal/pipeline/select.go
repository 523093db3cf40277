package pipeline

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Select returns the tasks that MatchNames picks, in the order of Tasks.
func (p *Pipeline) Select(patterns []string) ([]*Task, error) {
	names, err := MatchNames(taskNames(p.Tasks), patterns)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(p.Tasks), func(t *Task) bool { return !slices.Contains(names, t.Name) }), nil
}

func taskNames(tasks []*Task) []string {
	names := make([]string, len(tasks))
	for i, t := range tasks {
		names[i] = t.Name
	}
	return names
}

// MatchNames returns the task names that any pattern matches, in their own
// order, or all of them if there is no pattern. A pattern is a name or, failing
// that, a glob. One that matches nothing is an error.
func MatchNames(names, patterns []string) ([]string, error) {
	chosen := map[string]bool{}
	var errs []error
	for _, pattern := range patterns {
		matched := matching(names, pattern)
		if len(matched) == 0 {
			errs = append(errs, fmt.Errorf("no task matches %q%s", pattern, suggest(pattern, names)))
		}
		for _, name := range matched {
			chosen[name] = true
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(patterns) > 0 && !chosen[name] }), nil
}

func matching(names []string, pattern string) []string {
	if slices.Contains(names, pattern) {
		return []string{pattern}
	}
	// A slash is no separator in a task's name, and no name holds a NUL.
	flatten := strings.NewReplacer("/", "\x00").Replace
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		matched, err := path.Match(flatten(pattern), flatten(name))
		return err != nil || !matched
	})
}
