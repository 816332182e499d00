package folder

import (
	"path/filepath"

	"github.com/desilt/desilt/internal/store"
)

// linkedFiles returns the symbolic links among the entries, and the files below root that they lead to.
// Removing a target would break its link, and replacing a link would cut it off from its target.
func linkedFiles(root string, entries []store.Entry) map[string]bool {
	linked := map[string]bool{}
	for _, entry := range entries {
		if !entry.Link {
			continue
		}
		linked[entry.Path] = true
		relative, within := below(resolve(root), resolve(entry.Path))
		if within {
			linked[at(root, relative)] = true
		}
	}
	return linked
}

func resolve(file string) string {
	resolved, err := filepath.EvalSymlinks(store.LocalPath(file))
	if err != nil {
		return file
	}
	return filepath.ToSlash(resolved)
}
