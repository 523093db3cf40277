package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/files"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

var errEnough = errors.New("one page is enough")

// readFirst is fetchFirst for a SQL table, or for the newest of a task's files.
func (a *app) readFirst(ctx context.Context, task *pipeline.Task, segment source.Segment) (_ []*sluicev1.Batch, err error) {
	var from source.Source
	if task.Kind == pipeline.KindFiles {
		folder := files.New(task)
		if segment, err = folder.Sample(ctx, segment); err != nil {
			return nil, err
		}
		from = folder
	} else {
		table := database.New(task)
		defer table.Close()
		from, segment.Lot = table, table.Describe().Path
	}
	fmt.Fprintf(a.stdout, "%s\n\n", a.stdout.Paint(screen.Bold, screen.Safe(from.Describe().Method+" "+segment.Lot)))

	first := &sluicev1.Page{Task: task.Settings, Body: []byte("[]")}
	outcome, err := from.Read(ctx, segment, source.Sink{
		Stamp: func(context.Context) (time.Time, error) { return segment.Now, nil },
		Publish: func(_ context.Context, page source.Page) error {
			first = proto.CloneOf(&sluicev1.Page{
				Task: task.Settings, Body: page.Body, Remarks: page.Remarks, Origin: &sluicev1.Origin{Endpoint: page.Endpoint, Values: page.Values}})
			return errEnough
		},
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	for _, warning := range outcome.Warnings {
		a.stderr.Sayf("%s", warning)
	}
	batches := shape.Batches(first)
	if reason := batches[0].GetError(); reason != "" {
		return nil, errors.New(reason)
	}
	return batches, nil
}
