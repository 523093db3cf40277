// Package e2e tests Sluice as a whole, with real processes and real servers.
//
// Tests that need a server besides PostgreSQL have the build tag "servers".
// `make test-all` installs those servers, puts them on the PATH and runs them.
package e2e
