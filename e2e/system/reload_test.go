package system

import (
	"context"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/services/fetcher"
)

// A fetcher reads its file and then waits for its servers, for however long.
func TestAFileThatChangesWhileAFetcherStartsIsPickedUp(t *testing.T) {
	w := bareWorld(t)
	w.pipeline("tasks: {before: {}}")
	p, err := pipeline.Load(w.file)
	w.must(err)
	if p.Changed() {
		t.Fatal("a file that is as it was counts as changed")
	}
	w.pipeline("tasks: {after: {}}")

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var serving string
	w.must(fetcher.Serve(ctx, fetcher.Config{DB: w.db, Queue: w.queue, Pipelines: []*pipeline.Pipeline{p}, Workers: 1, Log: w.log,
		Adopted: func(pipelines []*pipeline.Pipeline) {
			if serving = pipelines[0].Tasks[0].Name; serving == "after" {
				stop()
			}
		}}))
	if serving != "after" {
		t.Errorf("the fetcher still serves the task %q", serving)
	}
}
