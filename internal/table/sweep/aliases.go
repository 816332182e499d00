package sweep

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
)

// mostLinks is how many links in a row Linux follows.
const mostLinks = 40

// references is a set of files that finds one under any of its paths: through a link, a mount or a bucket's alias.
// It keeps a hash of each name and one copy of each folder, so that millions of files stay small.
type references struct {
	byName  map[uint64][]*source
	sources map[source]*source
	// compared remembers mayBeSameFolder, which asks the disk.
	compared map[[2]string]bool
}

// source is a folder in which something needs files.
type source struct{ holder, dir string }

func newReferences() *references {
	return &references{byName: map[uint64][]*source{}, sources: map[source]*source{}, compared: map[[2]string]bool{}}
}

// nameKey ignores case, as some file systems do.
func nameKey(name string) uint64 { return xxh3.HashString(strings.ToLower(name)) }

// add records a file and, if it is a link, all that it leads to.
func (r *references) add(holder, path string) {
	r.addOne(holder, path)
	r.addTargets(holder, path)
}

// addTargets records each step from a link to its file.
func (r *references) addTargets(holder, link string) {
	if !onDisk(link) {
		return
	}
	for range mostLinks {
		target, err := os.Readlink(link)
		if err != nil {
			return
		}
		if !filepath.IsAbs(target) {
			// Cleaning the path would be wrong where ".." follows a link to a folder.
			dir, _ := store.Split(link)
			target = store.Join(dir, target)
		}
		link = filepath.ToSlash(target)
		r.addOne(holder, link)
	}
}

func (r *references) addOne(holder, path string) {
	dir, name := store.Split(path)
	from := r.sources[source{holder, dir}]
	if from == nil {
		from = &source{holder, strings.Clone(dir)}
		r.sources[*from] = from
	}
	key := nameKey(name)
	if !slices.Contains(r.byName[key], from) {
		r.byName[key] = append(r.byName[key], from)
	}
}

// holder returns who, other than except, may need a file. It returns "" if nobody does.
func (r *references) holder(path, except string) string {
	if len(r.byName) == 0 {
		return ""
	}
	dir, name := store.Split(path)
	for _, from := range r.byName[nameKey(name)] {
		if from.holder == except {
			continue
		}
		pair := [2]string{from.dir, dir}
		same, known := r.compared[pair]
		if !known {
			same = mayBeSameFolder(from.dir, dir)
			r.compared[pair] = same
		}
		if same {
			return from.holder
		}
	}
	return ""
}

// mayBeSameFolder is true unless the two are shown to differ. A path that leads nowhere here may be a mount elsewhere.
func mayBeSameFolder(a, b string) bool {
	if onDisk(a) && onDisk(b) {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return errA != nil || errB != nil || os.SameFile(infoA, infoB)
	}
	schemeA, _, keyA := store.ParseURL(store.Canonical(a))
	schemeB, _, keyB := store.ParseURL(store.Canonical(b))
	if schemeA != schemeB {
		return true
	}
	// An access point gives a bucket another name, and leaves its keys as they are.
	return cleanKey(keyA) == cleanKey(keyB)
}

func onDisk(path string) bool {
	scheme, _, _ := store.ParseURL(path)
	return scheme == ""
}

func cleanKey(key string) string { return filepath.ToSlash(filepath.Clean("/" + key)) }
