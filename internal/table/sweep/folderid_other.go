//go:build !unix

package sweep

import (
	"io/fs"
	"path"
	"strings"
)

// inodeKey has only the folder's last name to go by, so it errs towards taking two folders for one.
func inodeKey(resolved string, _ fs.FileInfo) string {
	return "name " + strings.ToLower(path.Base(resolved))
}
