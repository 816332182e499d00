package connect

import (
	"path/filepath"

	"github.com/desilt/desilt/internal/store"
)

// Resolve returns the canonical form of an absolute location, with the symbolic links resolved in the part
// of it that exists.
func Resolve(location string) string {
	location = store.Canonical(location)
	if scheme, _, _ := store.ParseURL(location); scheme != "" {
		return location
	}
	if resolved, err := filepath.EvalSymlinks(location); err == nil {
		return filepath.ToSlash(resolved)
	}
	if dir, name := store.Split(location); name != "" {
		return store.Join(Resolve(dir), name)
	}
	return location
}
