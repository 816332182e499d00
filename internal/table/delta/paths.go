package delta

import (
	"net/url"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
)

// fileKey identifies a logical file, which is a data file with its deletion
// vector. Hashes keep millions of them small.
type fileKey struct {
	// path depends on the data file alone.
	path  uint64
	whole uint64
}

// keyOf tells the spellings of one path apart in whole, as Spark and the Delta kernel do:
// removing a file by its absolute path leaves it live under its relative one.
func (t *Table) keyOf(a *fileAction) fileKey {
	name := t.nameOf(a.path)
	key := keyOfName(name)
	if name != a.path {
		// Spark reads /a and file:/a as one spelling.
		key.whole = keyOfName(store.LocalPath(a.path)).whole
	}
	if v := a.extras().vector; v != nil {
		key.whole ^= xxh3.HashString(v.id())
	}
	return key
}

func keyOfName(name string) fileKey {
	hash := xxh3.HashString128(name)
	return fileKey{hash.Hi, hash.Lo}
}

// nameOf decodes a logged URI into a path below the table's root or, for a
// file elsewhere, a canonical absolute path. All spellings of a file give one name.
func (t *Table) nameOf(uri string) string {
	name := uri
	if strings.IndexByte(uri, '%') >= 0 {
		// Some writers have logged a bare %, which then stands for itself.
		if decoded, err := url.PathUnescape(uri); err == nil {
			name = decoded
		}
	}
	if isAbsolute(uri) {
		return t.relative(store.Canonical(name))
	}
	return name
}

func (t *Table) relative(canonical string) string { return strings.TrimPrefix(canonical, t.root) }

// isAbsolute tells /a, file:/a and s3://b/a from relative paths, even ones such as t=10:30/a.
func isAbsolute(path string) bool {
	slash := strings.IndexByte(path, '/')
	return slash == 0 || slash > 1 && path[slash-1] == ':' && !strings.Contains(path[:slash], "=")
}

// pathOf turns a name into a path of the store.
func (t *Table) pathOf(name string) string {
	if isAbsolute(name) {
		return name
	}
	return t.location + "/" + name
}

// nameOfPath is the inverse of pathOf.
func (t *Table) nameOfPath(path string) string {
	if rest, found := strings.CutPrefix(path, t.location); found && strings.HasPrefix(rest, "/") {
		return rest[1:]
	}
	return t.relative(store.Canonical(path))
}

// uriOf spells a relative name for the log.
func uriOf(name string) string { return (&url.URL{Path: name}).EscapedPath() }
