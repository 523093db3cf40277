package pipeline

import (
	"slices"

	"github.com/sluice/sluice/proto/sluicev1"
)

// kindOf goes by the task's own keys first, since defaults may hold those of several kinds.
func kindOf(task *node) Kind {
	kinds := map[string]Kind{"files": KindFiles, "source_table": KindSQL, "path": KindAPI, "url": KindAPI, "database": KindSQL}
	for _, n := range task.among("files", "source_table", "path", "url", "database") {
		if !n.inherited() {
			return kinds[n.name]
		}
	}
	for _, n := range task.among("files", "source_table") {
		return kinds[n.name]
	}
	return KindAPI
}

// fitKind refuses the keys of another kind of source, unless they are inherited,
// and finishes a task whose source is no API.
func (r *resolver) fitKind(n *node, t *Task) {
	api := append(object(requestKeys...).keyNames(), "url", "auth", "tls", "rate")
	api = slices.DeleteFunc(api, func(name string) bool {
		return name == "concurrency" || t.Kind == KindFiles && name == "records" || t.Kind == KindSQL && (name == "retry" || name == "timeout")
	})
	if t.Kind != KindAPI {
		r.foreign(n, "an API", api...)
		t.Settings.Shape.Records = "" // their pages are bare lists
		if each := n.get("for_each"); each != nil {
			r.reject(each, "goes only with an API; if it is inherited, set it to null in the task")
		}
	}
	if t.Kind != KindSQL {
		r.foreign(n, "a SQL table", append(object(sqlKeys...).keyNames(), "database")...)
	}
	if t.Kind == KindFiles {
		r.foreign(n, "an API or a SQL table", "time")
		r.fitFiles(n, t)
		return
	}
	r.foreign(n, "files", object(filesKeys...).keyNames()...)
	if t.Settings.GetTarget().GetKeying() == sluicev1.Target_KEYING_POSITION {
		r.fail(n.get("key"), "position goes only with files; for a column of that name, write [position]")
	}
}

func (r *resolver) foreign(n *node, source string, names ...string) {
	for _, stray := range n.among(names...) {
		if !stray.inherited() && !n.misspelt {
			r.fail(stray, "goes only with a task that reads %s%s", source, nearKey(stray))
		}
	}
}

// nearKey helps with the one pair of keys of different kinds that are a slip apart.
func nearKey(stray *node) string {
	if stray.name == "header" {
		return `; did you mean "headers"?`
	}
	return ""
}
