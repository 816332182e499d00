//go:build unix

package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/desilt/desilt/internal/store"
)

// restart repeats a system call that a signal interrupted.
func restart(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// openDescriptor avoids os.Open, whose attempt to register with the poller costs five more system calls.
func openDescriptor(file string) (fd int, err error) {
	err = restart(func() error {
		// Only a file's owner may keep its access time.
		fd, err = unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC|keepAccessTime, 0)
		if errors.Is(err, unix.EPERM) {
			fd, err = unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		}
		return err
	})
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: file, Err: err}
	}
	return fd, nil
}

func open(file string) (*os.File, error) {
	fd, err := openDescriptor(file)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file), nil
}

func readAt(file string, p []byte, offset int64) error {
	fd, err := openDescriptor(file)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for len(p) > 0 {
		n, err := unix.Pread(fd, p, offset)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return &fs.PathError{Op: "read", Path: file, Err: err}
		case n == 0:
			return &fs.PathError{Op: "read", Path: file, Err: io.ErrUnexpectedEOF}
		}
		p = p[n:]
		offset += int64(n)
	}
	return nil
}

func statIn(folder *os.File, name string, entry *store.Entry) error {
	var stat unix.Stat_t
	if err := restart(func() error { return unix.Fstatat(int(folder.Fd()), name, &stat, 0) }); err != nil {
		return err
	}
	entry.Size = stat.Size
	entry.Modified = time.Unix(stat.Mtim.Unix())
	entry.Dir = stat.Mode&unix.S_IFMT == unix.S_IFDIR
	return nil
}

func removeIn(folder *os.File, name string) error {
	return restart(func() error { return unix.Unlinkat(int(folder.Fd()), name, 0) })
}

func syncFolder(dir string) error {
	f, err := open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// Some network and FUSE file systems have no folder to flush.
	if err := f.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
