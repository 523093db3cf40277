package fetcher

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/dataset"
)

// keepIndexes makes the indexes of datasets as their tables appear and their declarations change, until ctx ends.
func (f *fetcher) keepIndexes(ctx context.Context) {
	indexer := dataset.NewIndexer(f.DB, f.Log)
	f.every(ctx, 3*time.Second, "", func(ctx context.Context) error {
		indexer.Index(ctx, f.catalog.Load().pipelines())
		return nil
	})
}
