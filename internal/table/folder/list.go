package folder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/committed"
	"github.com/desilt/desilt/internal/table/ownership"
)

const listAttempts = 5

// list repeats a listing that overlapped a swap, since it could hold both copies of a row, or neither.
func (t *Table) list(ctx context.Context) (*snapshot, error) {
	own := newJournal(t.store, t.root)
	for range listAttempts {
		before, err := own.state(ctx)
		if err != nil {
			return nil, err
		}
		entries, err := t.walk(ctx)
		if err != nil {
			return nil, err
		}
		after, err := own.state(ctx)
		if err != nil {
			return nil, err
		}
		if before.number == after.number {
			s := &snapshot{table: t, version: after.number}
			if err := s.classify(ctx, entries, after.doomed()); err != nil {
				return nil, err
			}
			return s, s.keepRegistered(ctx)
		}
	}
	return nil, failure.Conflictf("%s: another run keeps swapping its files; run again when that is done", t.root)
}

// walk lists the table's files, and may leave out its own folder.
func (t *Table) walk(ctx context.Context) ([]store.Entry, error) {
	options := store.ListOptions{Recursive: len(t.options.Skip) == 0, Unwanted: table.OwnFolder}
	top, err := store.ListAll(ctx, t.store, t.root, options)
	if err != nil || len(t.options.Skip) == 0 {
		return top, err
	}
	var files, dirs []store.Entry
	for _, entry := range top {
		name := path.Base(entry.Path)
		if !entry.Dir {
			files = append(files, entry)
		} else if name != table.OwnFolder && !slices.Contains(t.options.Skip, name) {
			dirs = append(dirs, entry)
		}
	}
	listDir := func(ctx context.Context, dir store.Entry) ([]store.Entry, error) {
		return store.ListAll(ctx, t.store, dir.Path, store.ListOptions{Recursive: true})
	}
	deeper, err := parallel.Map(ctx, dirs, t.store.Concurrency(), listDir)
	return append(files, slices.Concat(deeper...)...), err
}

// classify divides a listing into data files, other visible files and signs of danger.
func (s *snapshot) classify(ctx context.Context, entries []store.Entry, doomed map[string]bool) error {
	root := s.table.root
	s.linked = linkedFiles(root, entries)
	s.readLayouts(entries)
	entries, err := s.keepCommitted(ctx, entries)
	if err != nil {
		return err
	}
	visible := s.readSigns(entries)
	sniff := sniffer{s.table.store, map[nameKind]string{}}
	for _, entry := range visible {
		relative, _ := below(root, entry.Path)
		if doomed[relative] || s.inNested(entry.Path) {
			continue
		}
		format, err := sniff.format(ctx, entry)
		if err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		if format == "" {
			s.others = append(s.others, entry)
			continue
		}
		s.files = append(s.files, dataFile{Entry: entry, format: format})
	}
	return nil
}

// chooseFormat takes the format of most files.
func (s *snapshot) chooseFormat() {
	counts := map[string]int{}
	for _, file := range s.files {
		counts[file.format]++
	}
	s.info.Format = parquetFormat
	if counts[orcFormat] > counts[parquetFormat] {
		s.info.Format = orcFormat
		s.info.NonParquet = "ORC"
	}
}

// keepCommitted leaves out the files that a stream or a Databricks job has not committed.
// A damaged record fails only what needs this folder's files, not the search of a lake.
func (s *snapshot) keepCommitted(ctx context.Context, entries []store.Entry) ([]store.Entry, error) {
	listing, err := committed.Read(ctx, s.table.store, s.table.root, entries)
	if errors.Is(err, failure.ErrRefused) {
		s.damaged = err
		return entries, nil
	}
	if err != nil {
		return nil, err
	}
	s.sinks = listing.Sinks
	return listing.Files, nil
}

// readSigns notes the hazards and the journals, and returns the entries that are not hidden.
func (s *snapshot) readSigns(entries []store.Entry) []store.Entry {
	root := s.table.root
	s.hazards = map[*hazard]string{}
	journals := map[string]bool{}
	visible := slices.DeleteFunc(entries, func(entry store.Entry) bool {
		relative, _ := below(root, entry.Path)
		if dir, _, found := strings.Cut(relative, "/"+journalDir+"/"); found {
			journals[at(root, dir)] = true
		}
		for start := 0; start < len(relative); {
			name, _, _ := strings.Cut(relative[start:], "/")
			if h := hazardOf(name); h != nil {
				s.hazards[h] = at(root, relative[:start+len(name)])
			}
			if ownership.Hidden(name) {
				return true
			}
			start += len(name) + 1
		}
		return false
	})
	s.journals = slices.Sorted(maps.Keys(journals))
	return visible
}

func (s *snapshot) inNested(file string) bool {
	return len(s.nested) > 0 && slices.ContainsFunc(ancestors(file), func(dir string) bool {
		_, found := slices.BinarySearch(s.nested, dir)
		return found
	})
}

// anyVisible returns a file below dir that is not hidden, or "".
func anyVisible(ctx context.Context, s store.Store, dir string) (string, error) {
	return store.Find(ctx, s, dir, store.ListOptions{Recursive: true, NamesOnly: true}, func(file string) bool {
		relative, _ := below(dir, file)
		return !slices.ContainsFunc(strings.Split(relative, "/"), ownership.Hidden)
	})
}
