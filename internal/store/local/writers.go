package local

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/desilt/desilt/internal/store"
)

// OpenForWriting implements store.InPlace. It knows of the processes whose
// descriptors Linux lets this user see, and elsewhere of none.
func (disk) OpenForWriting(dir string) map[string]bool {
	open := map[string]bool{}
	prefix := store.Join(dir)
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		file, err := os.Readlink(link)
		if err != nil || !strings.HasPrefix(file, prefix) {
			continue
		}
		// The link's own permissions tell how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
			open[file] = true
		}
	}
	return open
}
