// Package object writes and reads whole files in a folder or on S3. A file
// appears under its name only once it is complete.
//
// An address is a path, or s3://bucket/key.
package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Error is a failure of the folder or the bucket. It hides its cause's type,
// lest a broken connection to S3 be taken for one to the database.
type Error struct {
	Verb, Address, Cause string
}

func (e *Error) Error() string { return e.Verb + " " + e.Address + ": " + e.Cause }

func failure(verb, address string, cause error) error {
	if cause == nil {
		return nil
	}
	return &Error{verb, address, cause.Error()}
}

// Remote reports whether an address is a URL rather than a path.
func Remote(address string) bool { return strings.Contains(address, "://") }

// Check says what is wrong with the form of an address. It touches nothing.
func Check(address string) error {
	if address == "" {
		return errors.New("give a path, or s3://bucket/prefix")
	}
	if !Remote(address) {
		return nil
	}
	_, _, err := splitS3(address)
	return err
}

// Join returns the address of a file under a folder or a prefix.
func Join(address string, names ...string) string {
	if Remote(address) {
		return strings.TrimRight(address, "/") + "/" + strings.Join(names, "/")
	}
	return filepath.Join(address, filepath.Join(names...))
}

// Write stores what fill writes, in place of any file at the address. If fill
// or the store fails, or the process is killed, the address keeps what it had.
// An error of fill's own is returned as it is.
func Write(ctx context.Context, address string, fill func(io.Writer) error) error {
	put := putFile
	if Remote(address) {
		put = putS3
	}
	var filling error
	err := put(ctx, address, func(w io.Writer) error {
		sink := &sink{Writer: w}
		err := fill(sink)
		if sink.err != nil {
			return sink.err
		}
		filling = err
		return err
	})
	if filling != nil {
		return filling
	}
	return failure("write", address, err)
}

// sink remembers a failed write, which its user may have wrapped or ignored.
type sink struct {
	io.Writer
	err error
}

func (s *sink) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Writer.Write(p)
	}
	return n, s.err
}

// File is an open file. On S3 each read is a request, so read much at a time.
type File struct {
	Size int64

	address string
	content content
}

type content interface {
	io.ReaderAt
	io.Closer
}

// Open opens a file for as long as ctx lasts.
func Open(ctx context.Context, address string) (*File, error) {
	open := openFile
	if Remote(address) {
		open = openS3
	}
	content, size, err := open(ctx, address)
	if err != nil {
		return nil, failure("read", address, err)
	}
	return &File{size, address, content}, nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.content.ReadAt(p, offset)
	switch {
	case n == len(p):
		return n, nil
	case offset+int64(n) >= f.Size:
		return n, io.EOF
	default:
		return n, failure("read", f.address, fmt.Errorf("at byte %d: %w", offset+int64(n), err))
	}
}

// Close releases the file.
func (f *File) Close() error { return f.content.Close() }
