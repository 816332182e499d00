//go:build unix

package sweep

import (
	"fmt"
	"io/fs"
	"syscall"
)

// inodeKey is the same for every path to one folder, even through a bind mount.
func inodeKey(_ string, info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("inode %d %d", stat.Dev, stat.Ino)
}
