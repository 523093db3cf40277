package pipeline

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
)

const defaultConcurrency = 4

// resolver builds a Pipeline from a checked file, applying every default, and
// reports the keys that do not fit together.
type resolver struct {
	*loader
	root *node
	name string
	zone *time.Location
	// keys are each task's keys, merged with the defaults.
	keys map[*Task]*node

	// Tasks that inherit one node share what is built from it.
	auths map[*node]*Auth
	certs map[*node]*TLS
	rate  *Rate
}

func (l *loader) resolve(root *node, path string) *Pipeline {
	r := &resolver{
		loader: l,
		root:   root,
		name:   root.get("name").textOr(nameOfFile(path)),
		zone:   parsed(root.get("timezone"), parseZone, time.UTC),
		keys:   map[*Task]*node{},
		auths:  map[*node]*Auth{},
		certs:  map[*node]*TLS{},
	}
	tasks := r.tasks(root.get("tasks"), r.defaults())
	r.linkParents(tasks)
	r.checkTables(tasks)
	r.shareHistories(tasks)
	receivers := r.receivers(root.get("alerts"), append(taskNames(tasks), root.get("models").names()...))
	models := r.models(root.get("models"), tasks)
	return &Pipeline{Name: r.name, File: path, Models: models, Receivers: receivers, Datasets: r.datasets(root.get("datasets")), Tasks: r.parentsFirst(tasks)}
}

func nameOfFile(path string) string {
	base := strings.ToValidUTF8(filepath.Base(path), "_")
	if name := strings.TrimSuffix(base, filepath.Ext(base)); name != "" {
		return name
	}
	return base
}

// defaults returns what every task starts from: the shared keys at the top of
// the file, with the defaults key laid over them.
func (r *resolver) defaults() *node {
	top := *r.root
	top.children = r.root.among(object(sharedKeys...).keyNames()...)
	if defaults := r.root.get("defaults"); defaults.sound() {
		return mergeTask(&top, defaults)
	}
	return &top
}

func (r *resolver) tasks(n, defaults *node) []*Task {
	switch count := len(n.members()); {
	case n == nil:
		r.lacks(r.root, "the file needs the key tasks")
	case count == 0:
		r.fail(n, "needs at least one task")
	case count > maxTasks:
		r.reject(n, "has %d tasks, and the limit is %d; split the file", count, maxTasks)
	}
	var tasks []*Task
	for _, own := range n.members() {
		if own.is(kindNull) {
			r.reject(own, "the task is empty; give it a path, or {} to take every key from defaults")
		}
		if own.sound() && r.spend(own, defaults) {
			tasks = append(tasks, r.resolveTask(mergeTask(defaults, own)))
		}
	}
	return tasks
}

func (r *resolver) resolveTask(n *node) *Task {
	r.task = n.name
	defer func() { r.task = "" }()
	t := &Task{
		Name:        n.name,
		Fingerprint: fingerprint(r.root, n),
		Zone:        r.zone,
		Schedule:    scheduleIn(r.zone, n.get("schedule")),
		Quiet:       quiet(n.get("quiet_after")),
		Tests:       tests(n.get("tests")),
		Kind:        kindOf(n),
		Sync:        Sync(n.get("sync").textOr(string(SyncFull))),
		ForEach:     r.forEach(n.get("for_each")),
		Concurrency: n.get("concurrency").intOr(defaultConcurrency),
		SweepLast:   n.get("deletes").get("last").durationOr(0),
	}
	switch t.Kind {
	case KindAPI:
		t.API = r.api(n)
	case KindFiles:
		t.Files = r.files(n)
	case KindSQL:
		t.Database = r.database(n)
	}
	t.Time = r.time(n, t.Sync)
	target := r.target(n)
	t.Settings = &sluicev1.Task{
		Pipeline: r.name,
		Name:     t.Name,
		Timezone: r.zone.String(),
		Shape:    r.shape(n, target.GetTable()),
		Target:   target,
	}
	t.Settings.Histories = r.histories(n)
	r.fitKind(n, t)
	if sync := n.get("sync"); sync == nil && !n.misspelt || sync.sound() {
		r.checkSync(n, t)
		r.checkDeletes(n, t)
		r.checkRunTimeValues(n, t)
	}
	r.gate(n, t)
	r.keys[t] = n
	return t
}

// exactlyOne returns the one key among names that n sets, or nil after reporting that there is no such.
func (r *resolver) exactlyOne(n *node, names ...string) *node {
	switch set := n.among(names...); len(set) {
	case 0:
		r.lacks(n, "needs one of %s", either(names))
	case 1:
		return set[0]
	default:
		r.fail(set[1], "cannot go with %s; keep one", set[0].name)
	}
	return nil
}

// onlyWith reports those of the named keys that n sets without the key that they belong to.
func (r *resolver) onlyWith(n *node, owner string, names ...string) {
	if n.get(owner) != nil || n.misspelt {
		return
	}
	for _, stray := range n.among(names...) {
		r.fail(stray, "goes only with %s", owner)
	}
}
