package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hasWriter reports whether a program is known to have a file open for writing,
// which is when the kernel refuses a read lease on it. Only the file's owner
// may ask, and network file systems refuse leases for reasons of their own.
func hasWriter(open *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(open.Fd()), &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
	default:
		return false
	}
	_, err := unix.FcntlInt(open.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(open.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file would, too
	}
	return errors.Is(err, unix.EAGAIN)
}
