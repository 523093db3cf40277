// Package pipeline reads and checks pipeline files. What it returns is
// resolved: defaults are merged into each task and ${} values are expanded.
package pipeline

import (
	"time"

	"github.com/sluice/sluice/internal/timefmt"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Pipeline is one pipeline file.
type Pipeline struct {
	Name string
	// File is the path that Load was given.
	File string
	// Inputs are the files that were read: this one, those it extends and ${file:} values.
	Inputs []string
	sums   []inputSum
	// Tasks are in the file's order, except that a parent precedes its children.
	Tasks []*Task
	// Models each come after those that they need.
	Models []*sluicev1.Model
	// Secrets are the values that must not leave the fetcher.
	Secrets []Secret
	// Warnings are about settings that are valid, and may not be meant.
	Warnings []string
	// Receivers are the entries of alerts.
	Receivers []*Receiver
	Datasets  []*Dataset
}

// Task is one source endpoint and its target table.
type Task struct {
	Name string
	// Settings are what travels with each message. They hold no secret.
	Settings *sluicev1.Task
	// Fingerprint changes when a setting changes what is read or written. It
	// leaves out secrets, schedules, rates, retries, timeouts and concurrency.
	Fingerprint string
	Zone        *time.Location
	// Schedule is nil for a task that runs only when asked.
	Schedule Schedule
	Quiet    Quiet
	Tests    []Test

	// Kind says which of the settings that follow describe the source.
	Kind     Kind
	API      API
	Files    *Files
	Database *Database

	Sync    Sync
	Time    Time
	ForEach *ForEach
	// Concurrency is the most requests in flight for the task, at least 1.
	Concurrency int
	// SweepLast is deletes.last: the range that a full read sweeps, back from its start.
	SweepLast time.Duration
}

// Kind is a kind of source.
type Kind int

// The kinds of source.
const (
	KindAPI Kind = iota
	KindFiles
	KindSQL
)

// Schedule is a cron expression in the pipeline's zone.
type Schedule interface {
	// Next returns the first time after t at which the schedule fires.
	Next(t time.Time) time.Time
}

// Sync is how much of the source a run reads.
type Sync string

// The kinds of sync.
const (
	SyncFull   Sync = "full"
	SyncWindow Sync = "window"
	SyncNew    Sync = "new"
)

// Time is how a task asks for, and recognises, a range of time.
type Time struct {
	// FromParam and ToParam carry a window's bounds. Only sync: window sends them.
	FromParam, ToParam string
	Format             timefmt.Format
	// Field is the path to a record's time, spelled in FieldFormat.
	Field       string
	FieldFormat timefmt.Format
	// Start is zero when unset.
	Start time.Time
	// Step is zero for a single window. Whole days follow the calendar.
	Step     time.Duration
	Lookback time.Duration
	Idle     *Idle
	Rescan   *Rescan
}

// Idle gives the quiet hours of each day another step.
type Idle struct {
	// From and To are clock times, as the time since midnight. To is before From
	// when the hours span midnight.
	From, To time.Duration
	Step     time.Duration
}

// Rescan reads a longer range again, for late uploads.
type Rescan struct {
	Last     time.Duration
	Schedule Schedule
}

// ForEach makes one request for each value. One of Values, SQL and Task is set.
type ForEach struct {
	// Values are distinct, and JSON text.
	Values []string
	SQL    string
	Task   *Task
	Column string
	// Refresh is how long a parent's value may go without being fetched; zero is for ever.
	Refresh time.Duration
}
