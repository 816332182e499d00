package lake

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table/iceberg"
	"github.com/desilt/desilt/internal/table/ownership"
)

// filesPerProgress is how many listed files count as a sign of life.
const filesPerProgress = 10_000

// walk notes the logs and the links below a place, which lies in root.
func (c *claimsReader) walk(ctx context.Context, p place, root string) error {
	note := c.visitor(p.store, root)
	err := p.store.List(ctx, p.location, store.ListOptions{Recursive: true, NamesOnly: true}, note)
	// A recursive listing ends at a link to a folder, or at a folder that is closed to us.
	if errors.Is(err, failure.ErrRefused) || errors.Is(err, fs.ErrPermission) {
		return c.walkLevel(ctx, p, root)
	}
	return unreadable(p.location, err)
}

func (c *claimsReader) walkLevel(ctx context.Context, p place, root string) error {
	trueName := connect.Resolve(p.location)
	c.mu.Lock()
	again := c.followed[trueName]
	c.followed[trueName] = true
	c.mu.Unlock()
	if again {
		return nil
	}
	entries, err := store.ListAll(ctx, p.store, p.location, store.ListOptions{NamesOnly: true})
	// A disk's lost+found is closed to all but the superuser.
	holdsNoTable := isHiddenBelow(root, p.location) || path.Base(p.location) == "lost+found"
	if errors.Is(err, fs.ErrPermission) && holdsNoTable {
		return nil
	}
	if err != nil {
		return unreadable(p.location, err)
	}
	note := c.visitor(p.store, root)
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

// visitor returns a function that notes the logs and links in one listing.
func (c *claimsReader) visitor(s store.Store, root string) func(store.Entry) error {
	files := 0
	noted := map[string]bool{}
	return func(entry store.Entry) error {
		if files%filesPerProgress == 0 {
			c.progress()
		}
		files++
		if entry.Link {
			c.claims.AddLink(entry.Path)
		}
		// A table may lie in a folder whose name is itself a sign, such as base_20240101.
		for sign := range ownership.Signs(root, entry.Path) {
			dir := logFolder(sign)
			if dir != "" && !noted[dir] {
				noted[dir] = true
				c.noteLog(s, root, sign, dir)
			}
		}
		return nil
	}
}

func (c *claimsReader) noteLog(s store.Store, root string, sign ownership.Sign, dir string) {
	trueName := connect.Resolve(dir)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catalogued[trueName] {
		return
	}
	log := c.logs[trueName]
	if log == nil {
		log = &foundLog{place: place{s, sign.Root}, dir: dir, layout: sign.Layout, hidden: true}
		c.logs[trueName] = log
	}
	log.hidden = log.hidden && isHiddenBelow(root, sign.Root)
}

// logFolder returns the folder with the metadata that a sign shows, or "" if Desilt cannot read that format.
func logFolder(sign ownership.Sign) string {
	switch {
	case sign.Layout == ownership.Delta:
		return sign.Path
	case sign.Layout == ownership.Iceberg && iceberg.IsVersion(sign.Path):
		dir, _ := store.Split(sign.Path)
		return dir
	}
	return ""
}

func isHiddenBelow(root, dir string) bool {
	return slices.ContainsFunc(strings.Split(strings.TrimPrefix(dir, root), "/"), ownership.Hidden)
}
