package store

import (
	"context"
	"fmt"
)

// Lock is a class of advisory locks. They last one transaction and, unlike row
// locks, are granted in order, so a stream of batches cannot starve a close.
// Take them in the order in which they are declared.
type Lock int32

const (
	lockMigrations Lock = 0x736c7500 + iota
	// LockTask is held to start a run.
	LockTask
	// LockRun is shared by a run's batches, and held alone to close it.
	LockRun
	// LockTable is shared by a table's batches, and held alone to change or sweep it.
	LockTable
	// LockIndexes is held to build the indexes of datasets.
	LockIndexes
	// LockHistory is held to write, prune or restore a history table.
	LockHistory
)

// Take waits until the transaction holds the lock on id alone.
func (l Lock) Take(ctx context.Context, tx Querier, id int64) error {
	_, err := tx.Exec(ctx, `select pg_advisory_xact_lock($1::int, $2::int)`, int32(l), int32(id))
	return err
}

// TakeOn returns the statement that is Take for the id that a query finds.
func (l Lock) TakeOn(query string) string {
	return fmt.Sprintf(`select pg_advisory_xact_lock(%d, (%s))`, l, query)
}

// Share returns the statement that takes a share of the lock on id.
func (l Lock) Share(id int64) string {
	return fmt.Sprintf(`select pg_advisory_xact_lock_shared(%d, %d)`, l, int32(id))
}

// Try returns the statement that takes the lock on id if it is free, and says whether it was.
func (l Lock) Try(id int64) string {
	return fmt.Sprintf(`select pg_try_advisory_xact_lock(%d, %d)`, l, int32(id))
}
