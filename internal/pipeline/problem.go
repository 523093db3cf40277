package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxProblems = 100

// problem is one thing wrong with a file.
type problem struct {
	file    string
	line    int
	key     string
	message string
}

// report collects problems, each with the tasks that inherit it.
type report struct {
	problems []problem
	heirs    map[problem][]string
	// task is the task being resolved, if any.
	task string
}

// fail records a problem with n, unless it has one that explains it.
func (r *report) fail(n *node, format string, args ...any) {
	if n.broken {
		return
	}
	p := problem{file: n.file, line: n.line, key: n.key(), message: fmt.Sprintf(format, args...)}
	heirs, known := r.heirs[p]
	if !known {
		r.problems = append(r.problems, p)
	}
	if r.task != "" && n.inherited() {
		heirs = append(heirs, r.task)
	}
	r.heirs[p] = heirs
}

// reject is fail for a value that nothing may use.
func (r *report) reject(n *node, format string, args ...any) {
	r.fail(n, format, args...)
	n.broken = true
}

// lacks is fail for a mapping that misses a key. An unknown key in it is
// likely that one misspelt, and has been reported.
func (r *report) lacks(n *node, format string, args ...any) {
	if !n.misspelt {
		r.fail(n, format, args...)
	}
}

// err returns the problems in the order of their lines, one to a line.
func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	var errs []error
	for i, p := range r.problems {
		if i == maxProblems {
			errs = append(errs, fmt.Errorf("and %d more problems", len(r.problems)-i))
			break
		}
		text := fmt.Sprintf("%s:%d: ", p.file, p.line)
		if p.key != "" {
			text += p.key + ": "
		}
		errs = append(errs, errors.New(text+p.message+forTasks(r.heirs[p])))
	}
	return errors.Join(errs...)
}

func forTasks(names []string) string {
	names = slices.Compact(names)
	switch len(names) {
	case 0:
		return ""
	case 1:
		return " (for task " + names[0] + ")"
	}
	return fmt.Sprintf(" (for task %s and %d more)", names[0], len(names)-1)
}

// suggest ends a message about an unknown name with the nearest valid one or,
// if none is near, with the choices.
func suggest(name string, valid []string) string {
	const longestName, longestList = 200, 12
	best, least := "", longestName
	for _, candidate := range valid {
		if max(len(name), len(candidate)) > longestName {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	switch {
	case best == "":
		return ""
	case least <= max(2, len(name)/3) && least < len(name):
		return fmt.Sprintf("; did you mean %q?", best)
	case len(valid) <= longestList:
		return "; use " + either(valid)
	}
	return fmt.Sprintf("; the nearest is %q", best)
}

// either lists names as "a, b or c".
func either(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
