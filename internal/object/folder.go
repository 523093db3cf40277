package object

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// putFile writes beside the file, under a name that readers' globs pass over, and renames.
// A file that is replaced keeps its permissions, and a link to it stays one.
func putFile(ctx context.Context, path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	earlier, err := os.Stat(path)
	replaces := err == nil
	if replaces && !earlier.Mode().IsRegular() {
		return errors.New("it is a folder or a device, not a file")
	}
	partial := filepath.Join(folder, ".sluice-"+rand.Text()+".partial")
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	defer file.Close()
	if replaces {
		if err := file.Chmod(earlier.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close(), ctx.Err()); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	return syncFolder(folder)
}

// syncFolder makes a rename last through a power cut.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func openFile(_ context.Context, path string) (content, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, errors.Unwrap(err) // the path is said once
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
