package object

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(s string, then error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, _ = io.WriteString(w, s)
		return then
	}
}

func TestAFailedWriteLeavesWhatWasThere(t *testing.T) {
	path := Join(t.TempDir(), "new", "file")
	if err := Write(t.Context(), path, text("whole", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Write(t.Context(), path, text("ha", io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v, want the error of fill", err)
	}
	file, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got, err := io.ReadAll(io.NewSectionReader(file, 0, 100)); string(got) != "whole" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestAReplacedFileKeepsItsPermissionsAndItsLink(t *testing.T) {
	file, link := Join(t.TempDir(), "file"), Join(t.TempDir(), "link")
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(file, link), Write(t.Context(), link, text("new", nil))); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 || info.Size() != int64(len("new")) {
		t.Errorf("the file is %+v, %v", info, err)
	}
}

func TestAFailureIsNoNetworkError(t *testing.T) {
	dir := t.TempDir()
	_, missing := Open(t.Context(), Join(dir, "missing"))
	for _, err := range []error{missing, Write(t.Context(), dir, text("", nil))} {
		if _, network := errors.AsType[net.Error](err); err == nil || network || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCheck(t *testing.T) {
	for address, good := range map[string]bool{
		"cold": true, "/mnt/cold": true, "s3://cold": true, "s3://cold/a b/c": true,
		"": false, "s3://": false, "gs://cold": false, "s3://key:secret@cold/x": false,
	} {
		if err := Check(address); (err == nil) != good {
			t.Errorf("%q: %v", address, err)
		}
	}
}
