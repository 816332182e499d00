package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// Some readers, such as Polars, take every file below a folder that is not empty, whatever its name. So what
// must outlast a swap lies outside the table, in a hidden sibling that mirrors it. The files
// set aside from /data/events/day=1 are in /data/.events.desilt/day=1/_desilt/aside.

const (
	// outsideDir stands for that place in the journal's paths, which are relative.
	outsideDir    = table.OwnFolder + "/outside"
	siblingSuffix = ".desilt"
	// consentFile, in a bucket's sibling, is the user's word that it is as private as the table.
	consentFile = "_allow"
)

// inSibling captures, from the path of a file that is set aside, its sibling's parent, the table's name
// and the partition folders.
var inSibling = lazyregexp.New(`^((?:.*/)?)\.([^/]+)\` + siblingSuffix + `((?:/[^/]+)*)/` + asideDir + `/`)

// sibling is the hidden folder beside a table. It is the zero value if the table has no parent.
type sibling struct {
	dir string
	// top is the table's top folder, above any name=value folders.
	top string
	// aside is the folder that outsideDir stands for.
	aside string
}

// splitPartitions cuts the name=value folders off the end of a path.
func splitPartitions(dir string) (top, partitions string) {
	top = dir
	for parent, name := store.Split(top); strings.Contains(name, "="); parent, name = store.Split(top) {
		top = parent
		partitions = path.Join(name, partitions)
	}
	return top, partitions
}

func siblingOf(root string) sibling {
	top, partitions := splitPartitions(root)
	if local.OnDisk(top) {
		top = resolve(top)
	}
	parent, name := store.Split(top)
	if name == "" {
		return sibling{}
	}
	dir := store.Join(parent, "."+name+siblingSuffix)
	return sibling{dir: dir, top: top, aside: store.Join(dir, path.Join(partitions, asideDir))}
}

// locate returns the path of a file or folder that the journal names.
func (j journal) locate(relative string) string {
	if rest, outside := strings.CutPrefix(relative, outsideDir); outside && j.sibling.dir != "" {
		return j.sibling.aside + rest
	}
	return at(j.root, relative)
}

// prepareSibling returns why the sibling cannot be used, if it cannot.
func (j journal) prepareSibling(ctx context.Context) error {
	if j.sibling.dir == "" {
		return errors.New("it has no parent folder")
	}
	if local.OnDisk(j.root) {
		return local.MakeSibling(j.sibling.dir, j.sibling.top, j.sibling.aside, at(j.root, table.OwnFolder))
	}
	consent := store.Join(j.sibling.dir, consentFile)
	_, err := j.store.Stat(ctx, consent)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the bucket's rules for the table may not cover %s/; if they do, create the object %s",
			j.sibling.dir, consent)
	}
	return err
}

// chooseArea returns the folder in which a swap sets its inputs aside: outsideDir, or else asideDir.
func (t *Table) chooseArea(ctx context.Context) string {
	if t.options.NoUndo || t.options.Out != "" {
		return asideDir // Nothing outlasts the swap.
	}
	j := t.target()
	err := j.prepareSibling(ctx)
	if err == nil {
		return outsideDir
	}
	t.note(fmt.Sprintf("the replaced files are kept in %s, so until vacuum Polars needs a glob such as **/*.parquet "+
		"to read the folder. They are not kept beside it, because %v", at(j.root, asideDir), err))
	return asideDir
}

// isAside reports whether a path of the journal lies in one of the two areas.
func isAside(file string) bool { return inside(asideDir, file) || inside(outsideDir, file) }
