package delta

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// untouchable marks a listed file that is too new or too hidden to delete.
const untouchable = -1

// sweep compares the files in a table's folder with those that its log names.
type sweep struct {
	*snapshot
	cutoff time.Time
	// checked is the newest version whose files are kept.
	checked int64

	// listed gives each file's position in old, or untouchable.
	listed map[fileKey]int32
	old    []store.Entry
	kept   []bool
	spared int
	// nested are folders that hold other tables.
	nested []string
	// missing are live files that should have been listed.
	missing map[string]struct{}
	// elsewhere gives the referenced files outside the folder, by base name.
	elsewhere map[string]string
}

func (s *snapshot) newSweep(cutoff time.Time) *sweep {
	return &sweep{
		snapshot: s, cutoff: cutoff, checked: s.version,
		listed: map[fileKey]int32{}, missing: map[string]struct{}{}, elsewhere: map[string]string{},
	}
}

func (w *sweep) list(ctx context.Context) error {
	err := w.table.store.List(ctx, w.table.location, store.ListOptions{Recursive: true, Unwanted: logFolder}, func(entry store.Entry) error {
		name := w.table.nameOfPath(entry.Path)
		if strings.HasPrefix(name, logFolder+"/") {
			return nil
		}
		w.noteNested(name)
		position := int32(untouchable)
		if entry.Modified.Before(w.cutoff) && !w.hidden(name) {
			position, w.old = int32(len(w.old)), append(w.old, entry)
		}
		w.listed[keyOfName(name)] = position
		return nil
	})
	if w.kept = make([]bool, len(w.old)); err != nil {
		return fmt.Errorf("listing %s, so nothing was deleted: %w", w.table.location, err)
	}
	return nil
}

func (w *sweep) noteNested(name string) {
	dir, _, found := strings.Cut(name, "/"+logFolder+"/")
	if !found && strings.HasSuffix(name, ".metadata.json") {
		if dir, _, found = strings.Cut(name, "/metadata/"); !found {
			dir, found = path.Dir(name), strings.Contains(name, "/")
		}
	}
	if found && !w.hidden(dir) && !slices.Contains(w.nested, w.table.pathOf(dir)+"/") {
		w.nested = append(w.nested, w.table.pathOf(dir)+"/")
	}
}

// hidden reports whether a name passes through a file or folder that belongs to something else.
func (w *sweep) hidden(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" {
			return true
		}
		leftover := strings.HasPrefix(part, ".desilt-") && strings.HasSuffix(part, ".tmp")
		if part[0] != '_' && part[0] != '.' || part == "_change_data" || part == "_delta_index" || leftover {
			continue
		}
		if !slices.ContainsFunc(w.partitionColumns, func(c table.PartitionColumn) bool {
			return strings.HasPrefix(part, escapeFolder(c.StoredName())+"=")
		}) {
			return true
		}
	}
	return false
}

// filesOf returns the names of an action's data file and of its deletion vector's file.
func (t *Table) filesOf(a *fileAction) ([]string, error) {
	names := []string{t.nameOf(a.path)}
	if v := a.extras().vector; v != nil {
		name, err := t.vectorFile(v)
		if err != nil {
			return nil, t.badVector(a, err)
		} else if name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

func (w *sweep) keepAction(a *fileAction) error {
	if a.remove && a.time <= w.cutoff.UnixMilli() {
		return nil
	}
	names, err := w.table.filesOf(a)
	for _, name := range names {
		if !w.keep(name) && !a.remove {
			w.missing[name] = struct{}{}
		}
	}
	return err
}

// keep reports whether the file is accounted for: listed, or outside the folder.
func (w *sweep) keep(name string) bool {
	position, listed := w.listed[keyOfName(name)]
	if !listed && !isAbsolute(name) {
		name = path.Clean(name)
		position, listed = w.listed[keyOfName(name)]
	}
	switch {
	case listed && position != untouchable && !w.kept[position]:
		w.kept[position] = true
		w.spared++
	case !listed && (isAbsolute(name) || strings.HasPrefix(name, "../")):
		// It may still be one of ours, under a link, a mount or an alias of the bucket.
		w.elsewhere[baseName(name)] = name
		return true
	}
	return listed
}

func baseName(name string) string { return strings.ToLower(path.Base(name)) }
