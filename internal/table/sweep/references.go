package sweep

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// mostLinks is how many links in a row Linux follows.
const mostLinks = 40

// references is a set of files that finds one under any of its paths: through a link, a mount or a bucket's alias.
//
// It keeps only a hash of each name, so that millions of files stay small. A lookup takes constant
// time even if thousands of folders have a file of that name, as the partitions of a Spark write do.
type references struct {
	byFile  map[fileKey]holderPair
	folders folderIDs
	// holderNames start with "", which stands for nobody.
	holderNames []string
	holderIDs   map[string]int32
}

// fileKey is a name within one folder, or within any folder of one kind of storage.
type fileKey struct {
	name  uint64
	scope int32
}

// holderPair has the first two who need a file. That is enough to find one who is not the table that asks.
type holderPair [2]int32

func newReferences() *references {
	return &references{
		byFile:      map[fileKey]holderPair{},
		folders:     folderIDs{byPath: map[string]folderID{}, byKey: map[string]int32{}},
		holderNames: []string{""},
		holderIDs:   map[string]int32{},
	}
}

// hashName ignores case, as some file systems do.
func hashName(name string) uint64 { return xxh3.HashString(strings.ToLower(name)) }

// add records a file and, if it is a link, all that it leads to.
func (r *references) add(holder, file string) {
	r.addOne(holder, file)
	r.addTargets(holder, file)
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
			target = store.Join(parent(link), target)
		}
		link = filepath.ToSlash(target)
		r.addOne(holder, link)
	}
}

func (r *references) addOne(holder, file string) {
	holderID, known := r.holderIDs[holder]
	if !known {
		holderID = int32(len(r.holderNames))
		r.holderIDs[holder] = holderID
		r.holderNames = append(r.holderNames, holder)
	}
	dir, name := store.Split(file)
	id := r.folders.of(dir)
	for _, scope := range []int32{id.folder, id.storage} {
		key := fileKey{hashName(name), scope}
		pair := r.byFile[key]
		if pair[0] == 0 {
			pair[0] = holderID
		} else if pair[1] == 0 && pair[0] != holderID {
			pair[1] = holderID
		}
		r.byFile[key] = pair
	}
}

// holder returns who, other than except, may need a file. It returns "" if nobody does.
//
// Two files of one name count as one unless their folders are shown to differ. That
// cannot be shown across kinds of storage, because a bucket may be mounted as a disk.
func (r *references) holder(file, except string) string {
	if len(r.byFile) == 0 {
		return ""
	}
	dir, name := store.Split(file)
	id := r.folders.of(dir)
	hash := hashName(name)
	found := r.holderIn(fileKey{hash, id.folder}, except)
	for _, storage := range r.folders.storages {
		if found == "" && storage != id.storage {
			found = r.holderIn(fileKey{hash, storage}, except)
		}
	}
	return found
}

func (r *references) holderIn(key fileKey, except string) string {
	for _, id := range r.byFile[key] {
		if name := r.holderNames[id]; name != except {
			return name
		}
	}
	return ""
}

// folderIDs numbers folders and kinds of storage, so that all the paths to one folder get one number.
type folderIDs struct {
	byPath map[string]folderID
	byKey  map[string]int32
	// storages are the kinds of storage seen so far.
	storages []int32
}

type folderID struct{ folder, storage int32 }

func (f *folderIDs) of(dir string) folderID {
	if id, known := f.byPath[dir]; known {
		return id
	}
	storage, keys := describeFolder(dir)
	id := folderID{folder: f.number(keys...), storage: f.number("storage " + storage)}
	if !slices.Contains(f.storages, id.storage) {
		f.storages = append(f.storages, id.storage)
	}
	f.byPath[strings.Clone(dir)] = id
	return id
}

// number gives all the keys the number of the first that has one, or a new one.
func (f *folderIDs) number(keys ...string) int32 {
	number := int32(len(f.byKey))
	for _, key := range keys {
		if existing, known := f.byKey[key]; known {
			number = existing
			break
		}
	}
	for _, key := range keys {
		f.byKey[key] = number
	}
	return number
}

// describeFolder returns a folder's kind of storage, and keys of which any other path to it shares at least one.
func describeFolder(dir string) (storage string, keys []string) {
	if !onDisk(dir) {
		// An access point gives a bucket another name, and leaves its keys as they are.
		scheme, _, key := store.ParseURL(store.Canonical(dir))
		return scheme, []string{scheme + ":" + path.Clean("/"+key)}
	}
	info, err := os.Stat(dir)
	if err != nil {
		// A path that leads nowhere here may be a mount on another machine.
		return "elsewhere", []string{"elsewhere"}
	}
	// The path counts too, since some network disks change a folder's inode number over time.
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = connect.Resolve(dir)
	}
	resolved = filepath.ToSlash(resolved)
	return "disk", []string{"path " + resolved, inodeKey(resolved, info)}
}

func onDisk(location string) bool {
	scheme, _, _ := store.ParseURL(location)
	return scheme == ""
}
