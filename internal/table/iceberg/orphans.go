package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// errShared means that untracked files may be another table's.
var errShared = errors.New("untracked files were left alone")

// survey is what a listing of the table's folder shows.
type survey struct {
	listed map[string]bool
	// orphans are old, untracked files.
	orphans reach
	// versions are the untracked metadata files of any age in the metadata folder.
	versions []string
	// nested are the folders of other tables.
	nested map[string]bool
}

// addOrphans dooms the files below dir that are older than cutoff and that nothing refers to.
func (w *sweep) addOrphans(ctx context.Context, dir string, cutoff time.Time) error {
	found := &survey{listed: map[string]bool{}, orphans: reach{}, nested: map[string]bool{}}
	root := store.LocalPath(w.Location)
	err := w.store.List(ctx, root, store.ListOptions{Recursive: true}, func(entry store.Entry) error {
		w.classify(found, entry, cutoff)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: cannot list %s: %w", w.owner.name, root, err)
	}
	for key, file := range w.kept {
		if !file.optional && !found.listed[key] && within(key, root) {
			return failure.Refusef("%s: the table refers to %s, which is not in its folder, so live files cannot be told from orphans; restore the file or remove it from the table", w.owner.name, file.path)
		}
	}
	if err := w.checkSoleOwner(ctx, found); err != nil {
		return err
	}
	for _, other := range slices.Sorted(maps.Keys(found.nested)) {
		w.plan.Notes = append(w.plan.Notes, "left "+other+", which holds another table")
		maps.DeleteFunc(found.orphans, func(key string, _ reached) bool { return within(key, other) })
	}
	maps.DeleteFunc(found.orphans, func(key string, _ reached) bool { return !within(key, dir) })
	if err := w.checkSpellings(found.orphans); err != nil {
		return err
	}
	maps.Copy(w.doomed, found.orphans)
	return nil
}

func (w *sweep) classify(found *survey, entry store.Entry, cutoff time.Time) {
	key := store.Canonical(entry.Path)
	if _, kept := w.kept[key]; kept {
		found.listed[key] = true
		return
	}
	folder, _ := store.Split(key)
	inMetadata := folder == store.Canonical(w.Dir("metadata"))
	_, isVersion := catalog.FileVersion(key)
	if isVersion && inMetadata {
		found.versions = append(found.versions, entry.Path)
	} else if isVersion {
		found.nested[strings.TrimSuffix(folder, "/metadata")] = true
	}
	for _, marker := range []string{"/_delta_log/", "/.hoodie/"} {
		if at := strings.LastIndex(key, marker); at >= 0 && within(key[:at], w.Location) {
			found.nested[key[:at]] = true
		}
	}
	_, expired := w.doomed[key]
	if !expired && entry.Modified.Before(cutoff) && !hidden(strings.TrimPrefix(key, store.Canonical(w.Location))) {
		found.orphans[key] = reached{path: entry.Path, size: entry.Size, metadata: inMetadata}
	}
}

// hidden reports whether a path passes through a name that engines keep for themselves. Partition folders may start with an underscore.
func hidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	})
}

// checkSpellings refuses to delete a file when one outside the table's folders
// ends in the same path: a link or another host name may make the two one file.
func (w *sweep) checkSpellings(doomed reach) error {
	byName := map[string][]string{}
	root := store.Canonical(w.Location)
	for key, file := range w.kept {
		if _, name := store.Split(key); !file.optional && !strings.HasPrefix(key, root+"/") {
			byName[name] = append(byName[name], key)
		}
	}
	for key, file := range doomed {
		_, name := store.Split(key)
		for _, kept := range byName[name] {
			if below, inside := strings.CutPrefix(key, root); inside && strings.HasSuffix(kept, below) {
				return failure.Refusef("%s: the table refers to %s, which may be the same file as %s; rewrite it with compact --full, then vacuum", w.owner.name, kept, file.path)
			}
		}
	}
	return nil
}

// checkSoleOwner looks for signs that another table, or another catalog's copy of this one, writes to the same folder.
func (w *sweep) checkSoleOwner(ctx context.Context, found *survey) error {
	shared := func(reason string) error {
		return failure.Refusef("%s: %w, because %s; move or delete those files if nothing uses them", w.owner.name, errShared, reason)
	}
	if found.nested[store.Canonical(w.Location)] {
		return shared("its folder holds another table's metadata too")
	}
	newest, err := w.owner.refresh(ctx)
	if err != nil {
		return err
	}
	current, _ := catalog.FileVersion(newest.state.File)
	return w.inParallel(ctx, len(found.versions), func(ctx context.Context, i int) error {
		path := found.versions[i]
		id, err := readUUID(ctx, w.store, path)
		if err != nil || id == "" {
			return err
		} else if id != w.UUID {
			return shared(path + " belongs to another table")
		}
		// A commit that failed, or is under way, is just one version ahead.
		if version, _ := catalog.FileVersion(path); version > current+1 {
			return failure.Refusef("%s: %s is newer than this catalog knows, so another catalog writes the table; vacuum it there", w.owner.name, path)
		}
		return nil
	})
}

// readUUID returns "" for a file that is gone, or that a failed write cut short.
func readUUID(ctx context.Context, s store.Store, path string) (string, error) {
	file, err := catalog.OpenFile(ctx, s, path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	defer file.Close()
	decoder := jsontext.NewDecoder(file)
	_, err = decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = decoder.ReadToken(); err == nil && token.String() != "table-uuid" {
			err = decoder.SkipValue()
		} else if err == nil {
			if token, err = decoder.ReadToken(); err == nil {
				return token.String(), nil
			}
		}
	}
	if _, malformed := errors.AsType[*jsontext.SyntacticError](err); err == nil || malformed || errors.Is(err, io.EOF) {
		return "", nil
	}
	return "", fmt.Errorf("cannot read %s: %w", path, err)
}
