package pipeline

import (
	"slices"
	"strings"
)

// overlay returns over with the members of base that it lacks. Members that
// both have go to combine. A null stays, so that it also unsets the next layer.
func overlay(base, over *node, combine func(base, over *node) *node) *node {
	return overlayBy(func(name string) string { return name }, base, over, combine)
}

// overlayBy is overlay for keys that are the same when their identity is.
func overlayBy(identity func(string) string, base, over *node, combine func(base, over *node) *node) *node {
	if !base.is(kindMapping) || !over.is(kindMapping) {
		return over
	}
	merged := *over
	merged.misspelt = base.misspelt || over.misspelt
	merged.children = slices.Clone(base.children)
	places := make(map[string]int, len(base.children))
	for i, member := range base.children {
		places[identity(member.name)] = i
	}
	for _, member := range over.children {
		if i, both := places[identity(member.name)]; both {
			merged.children[i] = combine(merged.children[i], member)
		} else {
			merged.children = append(merged.children, member)
		}
	}
	return &merged
}

func replace(_, over *node) *node { return over }

// mergeTask lays a task over its defaults, or over itself in an extended file.
func mergeTask(base, over *node) *node {
	return overlay(base, over, func(base, over *node) *node {
		switch over.name {
		case "params", "time", "columns":
			return overlay(base, over, replace)
		case "headers":
			return overlayBy(strings.ToLower, base, over, replace)
		}
		return over
	})
}

// mergeFiles lays a file over the one that it extends. The name is not
// inherited, since two pipelines of one name would share their cursors.
func mergeFiles(base, over *node) *node {
	base.children = slices.DeleteFunc(base.children, func(m *node) bool { return m.name == "name" })
	return overlay(base, over, func(base, over *node) *node {
		switch over.name {
		case "defaults":
			return mergeTask(base, over)
		case "datasets":
			return mergeDatasets(base, over)
		case "tasks", "models":
			return mergeTasks(base, over)
		}
		return over
	})
}

// mergeTasks merges tasks by name, and drops those that over sets to null.
func mergeTasks(base, over *node) *node {
	merged := overlay(base, over, func(base, over *node) *node {
		if over.is(kindNull) {
			return nil
		}
		return mergeTask(base, over)
	})
	merged.children = slices.DeleteFunc(merged.children, func(task *node) bool { return task == nil })
	return merged
}
