package connect

import (
	"path/filepath"

	"github.com/desilt/desilt/internal/store"
)

// Resolve returns the one true name of an absolute location: canonical, and
// free of symbolic links as far as it exists.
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
