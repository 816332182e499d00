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
func createUnnamed(dir string, mode os.FileMode) *os.File {
	if !canLinkUnnamed() {
		return nil
	}
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), dir)
}

func linkUnnamed(f *os.File, name string) error {
	return restart(func() error {
		return unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(int(f.Fd())), unix.AT_FDCWD, name,
			unix.AT_SYMLINK_FOLLOW)
	})
}

func bypassCache(f *os.File, bypass bool) error {
	flags := 0
	if bypass {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}

// keepAccessTime spares a journal write for each file that is read for the first time.
const keepAccessTime = unix.O_NOATIME
