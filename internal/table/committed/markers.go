package committed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// A Databricks job writes _started_ID into each folder before its files, whose names hold the ID, and
// _committed_ID after them. That lists the files that it added, and those that it overwrote. Old markers are
// cleaned away together with the files that they hide, so a file without either marker counts.
const (
	startedPrefix   = "_started_"
	committedPrefix = "_committed_"
	// recentFile is the age below which a file's marker may have been made after the listing passed its place.
	recentFile = 15 * time.Minute
)

var (
	jobInName  = lazyregexp.New(`-tid-(\d+)-`)
	markerName = lazyregexp.New(`^_(started|committed)_(vacuum)?\d+$`)
)

// jobOf returns the ID of the job that wrote a file, or "".
func jobOf(name string) string {
	if !strings.Contains(name, "-tid-") {
		return ""
	}
	if match := jobInName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// markers holds the paths of the markers, and of the files that they name.
type markers struct {
	present, added, removed map[string]bool
	commits                 []string
}

func (m *markers) note(file string) {
	name := path.Base(file)
	if m.present[file] || !markerName.MatchString(name) {
		return
	}
	m.present[file] = true
	if strings.HasPrefix(name, committedPrefix) {
		m.commits = append(m.commits, file)
	}
}

// marked reports whether the job that wrote a file has a marker beside it.
func (m *markers) marked(dir, job string) bool {
	return m.present[store.Join(dir, startedPrefix+job)] || m.present[store.Join(dir, committedPrefix+job)]
}

func (l *Listing) followMarkers(ctx context.Context, s store.Store, root string) error {
	m := markers{present: map[string]bool{}, added: map[string]bool{}, removed: map[string]bool{}}
	for _, entry := range l.Files {
		if strings.Contains(entry.Path, "ted_") && !hiddenBelow(root, path.Dir(entry.Path)) {
			m.note(entry.Path)
		}
	}
	if err := m.findLate(ctx, s, l.Files); err != nil || len(m.present) == 0 {
		return err
	}
	if err := m.readCommits(ctx, s); err != nil {
		return err
	}
	l.leaveOut(func(file store.Entry) bool {
		dir, name := store.Split(file.Path)
		return !m.removed[file.Path] && (m.added[file.Path] || !m.marked(dir, jobOf(name)))
	})
	return nil
}

// findLate lists again the folders in which a recent file has no marker.
func (m *markers) findLate(ctx context.Context, s store.Store, files []store.Entry) error {
	listed := map[string]bool{}
	for _, file := range files {
		job := jobOf(path.Base(file.Path))
		if job == "" || time.Since(file.Modified) > recentFile {
			continue
		}
		dir, _ := store.Split(file.Path)
		if listed[dir] || m.marked(dir, job) {
			continue
		}
		listed[dir] = true
		err := s.List(ctx, dir, store.ListOptions{Prefix: "_", NamesOnly: true}, func(entry store.Entry) error {
			m.note(entry.Path)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// commit is the content of a _committed_ marker.
type commit struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

func (m *markers) readCommits(ctx context.Context, s store.Store) error {
	read := func(ctx context.Context, file string) (commit, error) { return readCommit(ctx, s, file) }
	commits, err := parallel.Map(ctx, m.commits, s.Concurrency(), read)
	if err != nil {
		return err
	}
	for i, c := range commits {
		dir, _ := store.Split(m.commits[i])
		for _, name := range c.Added {
			m.added[store.Join(dir, name)] = true
		}
		for _, name := range c.Removed {
			m.removed[store.Join(dir, name)] = true
		}
	}
	return nil
}

// readCommit takes an empty marker for one that is still being written, and so commits nothing.
func readCommit(ctx context.Context, s store.Store, file string) (c commit, err error) {
	text, err := store.ReadAll(ctx, s, file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, failure.Conflictf("Databricks removed %s while the folder was read; run again", file)
	}
	if err != nil {
		return c, fmt.Errorf("reading %s: %w", file, err)
	}
	if len(text) == 0 {
		return c, nil
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, failure.Refusef("%s, by which Databricks says which files are committed, cannot be read: %v",
			file, err)
	}
	return c, nil
}
