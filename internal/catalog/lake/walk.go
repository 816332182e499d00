package lake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table/iceberg"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/ownership"
)

// filesPerProgress is how many listed files count as a sign of life.
const filesPerProgress = 10_000

// walk notes the logs and the links below a place, which lies in root.
func (c *census) walk(ctx context.Context, p place, root string) error {
	note := c.noter(p.store, root)
	err := p.store.List(ctx, p.location, store.ListOptions{Recursive: true, NamesOnly: true}, note)
	// A recursive listing ends at a link to a folder, or at a folder that is closed to us.
	if errors.Is(err, failure.ErrRefused) || errors.Is(err, fs.ErrPermission) {
		return c.walkLevel(ctx, p, root)
	}
	return unreadable(p.location, err)
}

func (c *census) walkLevel(ctx context.Context, p place, root string) error {
	trueName := connect.Resolve(p.location)
	c.mu.Lock()
	again := c.followed[trueName]
	c.followed[trueName] = true
	c.mu.Unlock()
	if again {
		return nil
	}
	entries, err := store.ListAll(ctx, p.store, p.location, store.ListOptions{NamesOnly: true})
	if errors.Is(err, fs.ErrPermission) && isHiddenBelow(root, p.location) {
		return nil
	}
	if err != nil {
		return unreadable(p.location, err)
	}
	note := c.noter(p.store, root)
	for _, entry := range entries {
		if entry.Dir {
			err = c.walk(ctx, place{p.store, entry.Path}, root)
		} else {
			err = note(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noter returns the visitor of one listing.
func (c *census) noter(s store.Store, root string) func(store.Entry) error {
	files := 0
	lastDelta := ""
	return func(entry store.Entry) error {
		if files%filesPerProgress == 0 {
			c.progress()
		}
		files++
		if entry.Link {
			c.claims.AddLink(entry.Path)
		}
		sign, _ := ownership.Recognise(root, entry.Path)
		switch {
		case sign.Layout == ownership.Delta && sign.Path != lastDelta:
			lastDelta = sign.Path
			c.noteLog(s, root, sign, sign.Path)
		case sign.Layout == ownership.Iceberg && iceberg.IsVersion(entry.Path):
			dir, _ := store.Split(entry.Path)
			c.noteLog(s, root, sign, dir)
		}
		return nil
	}
}

func (c *census) noteLog(s store.Store, root string, sign ownership.Sign, dir string) {
	trueName := connect.Resolve(dir)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catalogued[trueName] {
		return
	}
	log := c.logs[trueName]
	if log == nil {
		log = &foundLog{place: place{s, sign.Root}, layout: sign.Layout, hidden: true}
		c.logs[trueName] = log
	}
	log.hidden = log.hidden && isHiddenBelow(root, sign.Root)
	if sign.Layout == ownership.Iceberg {
		log.addVersion(sign.Path)
	}
}

// addVersion keeps the files of the newest two versions. Without the catalog it is
// not known which is current, and the newest may be what a failed commit left.
func (l *foundLog) addVersion(path string) {
	if !slices.Contains(l.versions, path) {
		l.versions = append(l.versions, path)
	}
	slices.SortFunc(l.versions, func(a, b string) int { return cmp.Compare(versionOf(b), versionOf(a)) })
	newest := versionOf(l.versions[0])
	l.versions = slices.DeleteFunc(l.versions, func(path string) bool { return versionOf(path) < newest-1 })
}

func versionOf(path string) int {
	version, _ := catalog.FileVersion(path)
	return version
}

func isHiddenBelow(root, dir string) bool {
	return slices.ContainsFunc(strings.Split(strings.TrimPrefix(dir, root), "/"), ownership.Hidden)
}
