package control

import "github.com/sluice/sluice/internal/store"

// State is a task's, in one word.
type State string

// The states. A task has the first that is true of it.
const (
	StateRunning   State = "running"
	StateQueued    State = "queued" // a run was asked for, and has not started
	StateNew       State = "new"    // it has never run
	StateFailed    State = "failed" // its last run did
	StateHeld      State = "held"   // a hold stands
	StateSucceeded State = "succeeded"
)

// States lists them all.
var States = []State{StateRunning, StateQueued, StateNew, StateFailed, StateHeld, StateSucceeded}

func stateOf(task TaskStatus, queued bool) State {
	switch {
	case len(task.Runs) > 0 && task.Runs[0].Status == store.StatusOpen:
		return StateRunning
	case queued:
		return StateQueued
	case len(task.Runs) == 0:
		return StateNew
	case task.Runs[0].Status == store.StatusFailed:
		return StateFailed
	case task.Held != nil:
		return StateHeld
	}
	return StateSucceeded
}
