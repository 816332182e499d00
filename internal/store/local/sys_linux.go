package local

import (
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd/"

var canLinkUnnamed = sync.OnceValue(func() bool { return unix.Access(descriptors, unix.X_OK) == nil })

// createUnnamed returns nil on file systems, such as NFS, that have no unnamed files.
func createUnnamed(dir string) *os.File {
	if !canLinkUnnamed() {
		return nil
	}
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), dir)
}

func linkUnnamed(f *os.File, name string) error {
	return restart(func() error {
		return unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(int(f.Fd())), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	})
}

// startWriteback is only a hint; the final fsync reports any failure.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
