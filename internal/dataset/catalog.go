// Package dataset answers queries of the datasets that pipeline files declare:
// pages, totals, groupings and whole snapshots. It also makes their indexes.
//
// Describe fits a declaration to its table as it is now, Dataset.Query reads a
// request's parameters, and read.go runs the SQL. Only names from the database's
// catalog go into that SQL; every value is a bound parameter.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

// The kinds of failure, for errors.Is. The errors themselves say more.
var (
	// ErrUnknown is for a dataset or a grouping that is not declared.
	ErrUnknown = errors.New("not declared")
	// ErrBadQuery is for parameters that the dataset does not take.
	ErrBadQuery = errors.New("bad query")
	// ErrRequired is the ErrBadQuery of a query that lacks a required filter.
	ErrRequired = fmt.Errorf("%w: a filter is required", ErrBadQuery)
	// ErrUnavailable is for a table that is not there, or that the declaration does not fit.
	ErrUnavailable = errors.New("unavailable")
	// ErrBusy is for a query that may succeed a little later.
	ErrBusy = errors.New("busy")
	// ErrTimeout is for a query that passed its time limit.
	ErrTimeout = errors.New("too slow")

	errNoTable = fmt.Errorf("%w: no table", ErrUnavailable)
)

// failure is an error of a kind, in words that are fit to show.
type failure struct {
	kind error
	text string
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.kind }

// Errorf returns an error that is of a kind without saying so.
func Errorf(kind error, format string, args ...any) error {
	return failure{kind, fmt.Sprintf(format, args...)}
}

const (
	queryConnections  = 4
	exportConnections = 2
	// Connections is the most that a catalog opens.
	Connections = queryConnections + exportConnections
)

// Catalog is the declared datasets, and the connections that their queries use.
// Those are no service's, and exports have some apart, so none waits for another.
type Catalog struct {
	// ExportLimit is how long an export may read for. It may be changed before the catalog is used.
	ExportLimit time.Duration

	db               *store.DB
	queries, exports *pgxpool.Pool
	declared         atomic.Pointer[[]*pipeline.Dataset]
	// grace is how long an export may keep a loader waiting. A loader goes on without its new column after 15 s.
	grace time.Duration
}

// Open returns a catalog with no datasets. It connects to db's server when it first needs to.
func Open(ctx context.Context, db *store.DB) (_ *Catalog, err error) {
	c := &Catalog{ExportLimit: time.Hour, db: db, grace: 8 * time.Second}
	c.Declare(nil)
	if c.queries, err = ownPool(ctx, db, queryConnections); err != nil {
		return nil, err
	}
	if c.exports, err = ownPool(ctx, db, exportConnections); err != nil {
		c.queries.Close()
		return nil, err
	}
	return c, nil
}

func ownPool(ctx context.Context, db *store.DB, size int32) (*pgxpool.Pool, error) {
	config := db.Config()
	config.MinConns, config.MinIdleConns, config.MaxConns = 0, 0, size
	return pgxpool.NewWithConfig(ctx, config)
}

// Close waits for the queries in hand, and disconnects.
func (c *Catalog) Close() {
	c.queries.Close()
	c.exports.Close()
}

// Declare replaces the datasets by those of pipelines. Queries in hand go on as they began.
func (c *Catalog) Declare(pipelines []*pipeline.Pipeline) {
	var declared []*pipeline.Dataset
	for _, p := range pipelines {
		declared = append(declared, p.Datasets...)
	}
	c.declared.Store(&declared)
}

// List returns the declarations, in the order of their files.
func (c *Catalog) List() []*pipeline.Dataset { return *c.declared.Load() }

// Describe fits a dataset to its table as it is now. Call it for each request, so that a new column shows.
func (c *Catalog) Describe(ctx context.Context, pipelineName, name string) (*Dataset, error) {
	for _, declared := range c.List() {
		if declared.Pipeline != pipelineName || declared.Name != name {
			continue
		}
		conn, err := acquire(ctx, c.queries, declared.Timeout)
		if err != nil {
			return nil, err
		}
		defer conn.Release()
		d, err := describe(ctx, conn, declared)
		if err == nil {
			d.catalog = c
		}
		return d, err
	}
	return nil, Errorf(ErrUnknown, "the pipeline %q has no dataset %q", pipelineName, name)
}
