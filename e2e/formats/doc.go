// Package formats checks that today's Sluice opens what each release stored.
//
// A folder of testdata holds a pipeline, a dump of the database that it filled,
// and its kept pages. None is ever changed. When a release changes a stored
// format, copy the newest folder and record the copy afresh:
//
//	go test ./e2e/formats -record 2
package formats
