// Package model builds the tables and views that a pipeline derives from its tasks.
//
// A change marks days of the models above it as stale, in stale.go. After a run,
// Refresh takes the models in order, and build.go rebuilds one that is stale in
// a transaction with its checks. relation.go makes and reshapes what it is built as.
package model

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// ErrBusy means that another process is building one of the models.
var ErrBusy = errors.New("a model is being built by another process")

// Refresh brings the models that depend on a run's task up to date, as far as
// what they need allows. Each commits by itself. A failure is a model's status, and no error.
func Refresh(ctx context.Context, db *store.DB, log *slog.Logger, run *store.Run) (builds []store.Build, err error) {
	models, err := store.Models(ctx, db, run.Settings.GetPipeline())
	if err != nil {
		return nil, err
	}
	g, behind := newGraph(models), map[string]store.BuildStatus{}
	for _, m := range g.concerning(run.Settings.GetName()) {
		b := &build{Model: m, run: run, graph: g, report: store.Build{Model: m.GetName(), Checks: store.Findings{}}}
		if err := b.try(ctx, db, behind); err != nil {
			return nil, err
		}
		switch r := b.report; r.Status {
		case store.BuildBuilt:
			log.Info("model built", "pipeline", m.Pipeline, "model", r.Model, "seconds", r.Seconds)
		case store.BuildHeld, store.BuildFailed:
			log.Error("model not built", "pipeline", m.Pipeline, "model", r.Model, "status", r.Status, "reason", r.Reason)
			fallthrough
		case store.BuildWaiting:
			behind[r.Model] = r.Status
		}
		builds = append(builds, b.report)
	}
	return builds, nil
}

// graph is a pipeline's models, each after those that it needs.
type graph struct {
	models []*store.Model
	// tasks has those that each model is derived from, however indirectly.
	tasks map[string][]string
}

func newGraph(models []*store.Model) graph {
	g := graph{models, map[string][]string{}}
	for _, m := range models {
		var tasks []string
		for _, need := range m.GetNeeds() {
			if tasks = append(tasks, g.tasks[need.GetName()]...); need.GetTask() {
				tasks = append(tasks, need.GetName())
			}
		}
		slices.Sort(tasks)
		g.tasks[m.GetName()] = slices.Compact(tasks)
	}
	return g
}

// concerning returns the models that are derived from a task, and the others that those need.
func (g graph) concerning(task string) []*store.Model {
	wanted := map[string]bool{}
	for _, m := range slices.Backward(g.models) {
		if wanted[m.GetName()] || slices.Contains(g.tasks[m.GetName()], task) {
			wanted[m.GetName()] = true
			for _, need := range m.GetNeeds() {
				wanted[need.GetName()] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.models), func(m *store.Model) bool { return !wanted[m.GetName()] })
}

// dependents returns the ids of the models that need a task or a model, by the
// column of it that decides their days. That is empty for those that any change makes wholly stale.
func (g graph) dependents(name string) map[string][]int32 {
	byColumn := map[string][]int32{}
	for _, m := range g.models {
		if i := slices.IndexFunc(m.GetNeeds(), func(need *sluicev1.Model_Need) bool { return need.GetName() == name }); i >= 0 {
			column := m.GetNeeds()[i].GetDayColumn()
			byColumn[column] = append(byColumn[column], m.ID)
		}
	}
	return byColumn
}
