// Package folder treats a Hive-style folder of Parquet or ORC files as a table.
//
// Such a folder has no log, so readers see whatever files are there. New files
// are therefore staged under a hidden name, and swapped in under a journal. The
// files that they replace are set aside, for Undo, until a vacuum deletes them.
package folder

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	stageDir   = table.OwnFolder + "/stage"
	asideDir   = table.OwnFolder + "/aside"
	journalDir = table.OwnFolder + "/journal"
	// stagedSuffix keeps staged files out of globs such as **/*.parquet, which enter hidden folders.
	stagedSuffix = ".staged"
)

// Options says where compacted files go. With neither Out nor InPlace, the folder is read-only.
type Options struct {
	// Out is the absolute location of a compacted copy.
	Out     string
	InPlace bool
	// NoUndo deletes the inputs of a swap in place at once.
	NoUndo bool
	// Registered is set for a table that was found in a catalog.
	Registered *Registered
	// Skip names subfolders that are not part of the table.
	Skip []string
	// Patience is how long another run may take to publish a small swap before we cancel it.
	Patience time.Duration
}

var _ table.Unlogged = (*Table)(nil)

// Table is a folder.
type Table struct {
	store   store.Store
	root    string
	options Options
	opened  time.Time
	// outlying has the partitions outside the root, by their folders. Those above the root are in enclosing.
	outlying  map[string]*Table
	enclosing []string
	// progress, if set, is told how many files an undo has put back.
	progress func(done, total int64)

	mu sync.Mutex
	// surveyed is a listing that the next Snapshot need not repeat.
	surveyed *snapshot
	// forCopy holds the rewrites that Finish will publish in Out.
	forCopy []swap
	// linked holds the symbolic links of the last snapshot, and their targets.
	linked map[string]bool
	// notes are for Finish to pass on.
	notes []string
}

// Open does no I/O. The location is absolute, and s must also reach options.Out.
func Open(s store.Store, location string, options Options) *Table {
	t := &Table{store: s, root: location, options: options, opened: time.Now()}
	t.openOutlying()
	return t
}

// Name returns the table's name in its catalog, or else the folder's location.
func (t *Table) Name() string {
	if t.options.Registered != nil {
		return t.options.Registered.Name
	}
	return t.root
}

// Folder implements table.Table.
func (t *Table) Folder() string { return t.root }

// Store returns the store that holds the folder.
func (t *Table) Store() store.Store { return t.store }

// Snapshot lists the folder. It leaves out files that an unfinished swap is about to delete.
func (t *Table) Snapshot(ctx context.Context) (table.Snapshot, error) {
	t.mu.Lock()
	s := t.surveyed
	t.surveyed = nil
	t.mu.Unlock()
	if s == nil {
		var err error
		s, err = t.list(ctx)
		if err != nil {
			return nil, err
		}
	}
	if err := s.describe(ctx); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.linked = s.linked
	return s, nil
}

// Survey reports whether the folder holds data files of its own, and the tables of other formats below it.
func (t *Table) Survey(ctx context.Context) (hasData bool, nested []string, err error) {
	s, err := t.list(ctx)
	if err != nil {
		return false, nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.surveyed = s
	return len(s.files) > 0, s.nested, nil
}

// note keeps a remark for Finish to pass on, once.
func (t *Table) note(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// target returns the journal of the folder that receives new files.
func (t *Table) target() journal {
	if t.options.Out != "" {
		return newJournal(t.store, t.options.Out)
	}
	return newJournal(t.store, t.root)
}
