package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/ownership"
)

// Registered is what a catalog says of a folder that is one of its tables.
type Registered struct {
	Name string
	ownership.Registration
	// Partitions has each partition's name, such as day=1, by the true name of its folder.
	// Files elsewhere are not the table's. If it is nil, all files below the root are.
	Partitions map[string]string
}

func (r *Registered) listsPartitions() bool { return r != nil && r.Partitions != nil }

// folderOf returns the folder of the registered partition that holds a file, or "".
func (r *Registered) folderOf(file string) string {
	for _, dir := range ancestors(store.Canonical(file)) {
		if _, found := r.Partitions[dir]; found {
			return dir
		}
	}
	return ""
}

// keepRegistered makes the snapshot hold the files that the catalog's readers read.
func (s *snapshot) keepRegistered(ctx context.Context) error {
	t := s.table
	registered := t.options.Registered
	if !registered.listsPartitions() {
		return nil
	}
	unregistered := func(entry store.Entry) bool {
		dir := registered.folderOf(entry.Path)
		return dir == "" || slices.Contains(t.enclosing, dir)
	}
	s.files = slices.DeleteFunc(s.files, func(file dataFile) bool { return unregistered(file.Entry) })
	s.others = slices.DeleteFunc(s.others, unregistered)
	return s.addOutlying(ctx)
}

// permitRegisteredChange refuses a recovery, an undo or a vacuum that the table's catalog rules out.
func (t *Table) permitRegisteredChange() error {
	if t.options.Registered == nil {
		return nil
	}
	if err := t.options.Registered.PermitChange(); err != nil {
		return fmt.Errorf("%s cannot be changed: %w", t.Name(), err)
	}
	return nil
}

// permitRegisteredCopy refuses a copy that would lose partitions, or their values, since it keeps only folder names.
func (t *Table) permitRegisteredCopy() error {
	if !t.options.Registered.listsPartitions() {
		return nil
	}
	partitions := t.options.Registered.Partitions
	for _, dir := range slices.Sorted(maps.Keys(partitions)) {
		relative, inside := below(store.Canonical(t.root), dir)
		if !inside || !strings.EqualFold(relative, partitions[dir]) {
			return failure.Refusef("%s cannot be copied, because only its catalog knows that %s is the partition %s; "+
				"compact it in place", t.Name(), dir, partitions[dir])
		}
	}
	return nil
}
