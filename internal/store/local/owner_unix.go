//go:build unix

package local

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/desilt/desilt/internal/store"
)

func ownerOf(info fs.FileInfo) (owner, group int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// CheckRemovable returns why the permissions keep this user from removing these files of dir, if they do.
func CheckRemovable(dir string, files []string) error {
	dir = store.LocalPath(dir)
	folder, err := os.Stat(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return &fs.PathError{Op: "delete from", Path: dir, Err: err}
	}
	user := os.Geteuid()
	folderOwner, _ := ownerOf(folder)
	if folder.Mode()&fs.ModeSticky == 0 || user == 0 || user == folderOwner {
		return nil
	}
	for _, file := range files {
		info, err := os.Lstat(store.LocalPath(file))
		if err != nil {
			continue
		}
		if owner, _ := ownerOf(info); owner != user {
			return &fs.PathError{Op: "delete", Path: file, Err: unix.EPERM}
		}
	}
	return nil
}
