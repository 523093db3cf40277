package database

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
)

// server is a pool of connections to one kind of database.
type server interface {
	// begin opens a snapshot in which nothing can be written.
	begin(ctx context.Context) (snapshot, error)
	// quote returns a name as an identifier.
	quote(name string) string
	// parameter returns the placeholder of a query's nth argument, from 1, and the
	// argument, for text that is to be compared with a column.
	parameter(n int, c column, text string) (placeholder string, argument any)
	// diagnose reports false for an error that is not the server's own word.
	diagnose(err error) (diagnosis, bool)
	close()
}

// snapshot is a read-only transaction, all of whose queries see the same rows.
type snapshot interface {
	// relation looks up a table, given its name or its schema and name.
	relation(ctx context.Context, name []string) (relation, error)
	// result returns the columns that a query would have.
	result(ctx context.Context, q query) ([]column, error)
	// scan calls each for every row. A NULL is nil, and no value outlasts the call.
	scan(ctx context.Context, q query, each func(row [][]byte) error) error
	end(ctx context.Context)
}

type query struct {
	sql  string
	args []any
}

// diagnosis is what is known about an error.
type diagnosis struct {
	message string
	cause   cause
}

type cause int

const (
	// causeUnknown is the server's word on anything that has no cause below.
	causeUnknown cause = iota
	causeNetwork
	causeSilence
	causeStall
	causeHost
	causeLogin
	causeDatabase
	causeTable
	causeRights
	causeWrite
	causeQuery
)

// passing reports whether the next try may go better.
func (c cause) passing() bool { return c <= causeStall }

var advice = map[cause]string{
	causeUnknown:  "Mend that at the source, then run again",
	causeNetwork:  "Check the host and port in database, and that its server is up",
	causeSilence:  "Look for a lock on the table or a missing index, or raise timeout",
	causeStall:    "Check the loaders, or make the lots smaller with chunk",
	causeHost:     "Check the host in database",
	causeLogin:    "Check the user and password in database",
	causeDatabase: "Check the name at the end of database",
	causeTable:    "Check source_table",
	causeRights:   "Give the user in database the right to select from source_table",
	causeWrite:    "Sluice only reads its source, so select, where and a view must write nothing",
	causeQuery:    "Check select and where",
}

// diagnose sorts the errors of both servers and of the way to them.
func diagnose(s server, err error) diagnosis {
	if d, ok := s.diagnose(err); ok {
		return d
	}
	if _, ok := errors.AsType[silence](err); ok {
		return diagnosis{err.Error(), causeSilence}
	}
	if errors.Is(err, errStalled) {
		return diagnosis{err.Error(), causeStall}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return diagnosis{"there is no such host", causeHost}
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return diagnosis{network.Err.Error(), causeNetwork}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return diagnosis{"the connection was closed", causeNetwork}
	}
	return diagnosis{strings.Join(strings.Fields(err.Error()), " "), causeNetwork}
}
