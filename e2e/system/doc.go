// Package system tests the guarantees with the three services in one process,
// on real PostgreSQL and JetStream, against a source that each test scripts.
package system
