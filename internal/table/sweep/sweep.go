// Package sweep decides which files may be deleted, for every format that has a log.
//
// A file goes only if no retained version needs it, no other table in sight does, and either the table's log
// removed it or it looks like, and lies where, a file that the table's writers make. A format supplies the facts.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Options describe a table's storage, and say how far a sweep goes.
type Options struct {
	// Table names the table in messages.
	Table string
	Store store.Store
	// Root is the table's folder. Log, if set, names a folder directly below it that the format cleans itself.
	Root, Log string
	Places    []table.Place
	// Cutoff spares the files written since, unless they are Expired. If it is zero, only those go.
	Cutoff time.Time
	// Within, if set, spares what lies outside a folder.
	Within string
	// UnknownFiles also takes old files that are not recognised.
	UnknownFiles bool
}

// Sweep is a listing of a table's folder, with what the log says of each file. It is not safe for concurrent use.
type Sweep struct {
	Options
	// root is canonical.
	root  string
	files []file
	// listed gives a position in files by the hash of a path below the root.
	listed map[xxh3.Uint128]int32
	// outside are the expired files that lie beyond the root.
	outside []file
	// surroundings has what objectionOutside found around each place.
	surroundings map[*table.Place]string
	// aliases are needed files that may be listed under another path.
	aliases *references
	// missing are needed files that should have been listed.
	missing map[string]bool
	// shared says why files that were never referenced may be another table's.
	shared string
	// neighbours say, by folder below the root, whose it is. They are nil until they have been looked for.
	neighbours map[string]string
	folders    map[string]*folder
	spared     tallies
	chosen     []*file
}

type file struct {
	store.Entry
	// name is the path below the root, or "" for a file beyond it.
	name     string
	state    state
	metadata bool
}

// is reports whether f, which may be nil, can be the file that the log means.
// One of another size has only taken its name.
func (f *file) is(loggedSize int64) bool {
	return f != nil && (loggedSize <= 0 || loggedSize == f.Size)
}

// state is what the log says of a file. Of two states, the later one holds.
type state uint8

const (
	untracked state = iota
	// anonymous metadata does not carry the table's identity.
	anonymous
	removed
	expired
	kept
)

// List starts a sweep. The caller reads the log first, so that every file it names is listed.
func List(ctx context.Context, options Options) (*Sweep, error) {
	s := &Sweep{
		Options:      options,
		root:         store.Canonical(options.Root),
		listed:       map[xxh3.Uint128]int32{},
		spared:       tallies{},
		surroundings: map[*table.Place]string{},
		aliases:      newReferences(),
		missing:      map[string]bool{},
		folders:      map[string]*folder{},
	}
	logPrefix := s.Log + "/"
	listing := store.ListOptions{Recursive: true, Unwanted: s.Log}
	err := s.Store.List(ctx, s.Root, listing, func(entry store.Entry) error {
		name, inside := s.below(entry.Path)
		if !inside {
			name, inside = cutFolder(store.Canonical(entry.Path), s.root)
		}
		// A bucket may hold keys that are no file's path, such as the marker of the root.
		if !inside || name == "" || name[0] == '/' || strings.HasPrefix(name, logPrefix) {
			return nil
		}
		if entry.Link {
			s.aliases.addTargets("the link "+entry.Path, entry.Path)
		}
		s.listed[xxh3.HashString128(name)] = int32(len(s.files))
		s.files = append(s.files, file{Entry: entry, name: name})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s, so nothing was deleted: %w", s.Root, err)
	}
	return s, nil
}

// Require keeps a file that must exist. If it is missing, the listing and the log disagree, and nothing is deleted.
func (s *Sweep) Require(path string) {
	if !s.keep(path) {
		s.missing[path] = true
	}
}

// Excuse takes back Require, for a file that left the table while it was listed.
func (s *Sweep) Excuse(path string) { delete(s.missing, path) }

// Keep keeps a file that may rightly be missing.
func (s *Sweep) Keep(path string) { s.keep(path) }

// keep reports whether the file is accounted for: listed, or outside the root.
func (s *Sweep) keep(path string) bool {
	f, inside := s.find(path)
	if f != nil {
		f.state = kept
	} else if !inside {
		s.aliases.add("the table's own path "+parent(path), store.LocalPath(path))
	}
	return f != nil || !inside
}

// Removed records that the log removed a file before the cutoff. A size below 0 is unknown.
func (s *Sweep) Removed(path string, size int64) {
	if f, _ := s.find(path); f.is(size) {
		f.state = max(f.state, removed)
	}
}

// Expired records a file that only the versions that are being dropped refer to. A size below 0 is unknown.
func (s *Sweep) Expired(ctx context.Context, path string, size int64, metadata bool) error {
	f, inside := s.find(path)
	if f.is(size) {
		f.state = max(f.state, expired)
		f.metadata = metadata
	}
	if inside {
		return nil
	}
	objection, err := s.objectionOutside(ctx, parent(store.Canonical(path)))
	if err != nil {
		return err
	}
	entry := store.Entry{Path: path, Size: max(0, size)}
	if objection != "" {
		s.spared.add(objection, entry)
		return nil
	}
	if size < 0 {
		entry, err = s.Store.Stat(ctx, path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	s.outside = append(s.outside, file{Entry: entry, state: expired, metadata: metadata})
	return nil
}

// Untracked yields the paths, of any age, that the log has said nothing of so far.
func (s *Sweep) Untracked() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range s.files {
			if s.files[i].state == untracked && !yield(s.files[i].Path) {
				return
			}
		}
	}
}

// Anonymous records that a metadata file does not carry the table's identity.
func (s *Sweep) Anonymous(path string) {
	if f, _ := s.find(path); f != nil {
		f.state = max(f.state, anonymous)
	}
}

// Shared records a sign that another table writes in the same places.
func (s *Sweep) Shared(reason string) { s.shared = reason }

// find returns a listed file, or nil, and whether the path lies below the root.
func (s *Sweep) find(location string) (_ *file, inside bool) {
	if name, inside := s.below(location); inside {
		if f := s.named(name); f != nil {
			return f, true
		}
	}
	name, inside := cutFolder(store.Canonical(location), s.root)
	if !inside {
		return nil, false
	}
	if f := s.named(name); f != nil {
		return f, true
	}
	// Hadoop reads a/./b and a//b in a bucket as a/b.
	name = path.Clean(name)
	if strings.HasPrefix(name, "../") {
		return nil, false
	}
	return s.named(name), true
}

func (s *Sweep) named(name string) *file {
	position, found := s.listed[xxh3.HashString128(name)]
	if !found {
		return nil
	}
	return &s.files[position]
}

func (s *Sweep) below(path string) (name string, inside bool) { return cutFolder(path, s.Root) }

// cutFolder returns the part of a path below a folder.
func cutFolder(path, dir string) (name string, inside bool) {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !found {
		return "", false
	}
	return strings.CutPrefix(rest, "/")
}

func parent(path string) string {
	dir, _ := store.Split(path)
	return dir
}
