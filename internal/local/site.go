package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// site is a folder in which PostgreSQL's programs work.
//
// They refuse to run as root, so root runs them as another user, who may not
// be let through the folder's parents, such as /root. They therefore inherit
// the folder open and reach it through /proc, and no permission is loosened.
type site struct {
	folder *os.File
	worker *syscall.Credential // nil unless this process is root
}

func openSite(dir string) (s site, err error) {
	if os.Geteuid() == 0 {
		if s.worker, err = handOver(dir); err != nil {
			return site{}, err
		}
	}
	s.folder, err = os.Open(dir)
	return s, err
}

func (s site) close() { _ = s.folder.Close() }

// path is how a program started by command names a file in the folder.
func (s site) path(name string) string {
	if s.worker != nil && runtime.GOOS == "linux" {
		return filepath.Join("/proc/self/fd/3", name)
	}
	return filepath.Join(s.folder.Name(), name)
}

// command prepares a program in a session of its own, out of reach of the
// terminal's Ctrl-C, and with none of the secrets in Sluice's environment.
func (s site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.ExtraFiles = []*os.File{s.folder}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.worker}
	return cmd
}

// handOver returns the folder's owner, having given a folder of root's to an ordinary user.
func handOver(dir string) (*syscall.Credential, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		return &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}, nil
	}
	worker, err := ordinaryUser()
	if err != nil {
		return nil, err
	}
	var paths []string
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	// The folder itself goes last, as its owner is the sign that all is done.
	for i := len(paths) - 1; i >= 0 && err == nil; i-- {
		err = os.Lchown(paths[i], int(worker.Uid), int(worker.Gid))
	}
	return worker, err
}

func ordinaryUser() (*syscall.Credential, error) {
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("it cannot run as root, and there is no user postgres or nobody to run it: %w", err)
		}
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
