package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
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

// partitionOf returns the name of the registered partition that holds a file.
func (r *Registered) partitionOf(file string) (string, bool) {
	for _, dir := range ancestors(store.Canonical(file)) {
		if name, found := r.Partitions[dir]; found {
			return name, true
		}
	}
	return "", false
}

// keepRegistered makes the snapshot hold the files that the catalog's readers read.
func (s *snapshot) keepRegistered(ctx context.Context) error {
	t := s.table
	registered := t.options.Registered
	if !registered.listsPartitions() {
		return nil
	}
	unregistered := func(entry store.Entry) bool {
		_, found := registered.partitionOf(entry.Path)
		return !found
	}
	s.files = slices.DeleteFunc(s.files, func(file dataFile) bool { return unregistered(file.Entry) })
	s.others = slices.DeleteFunc(s.others, unregistered)

	listPartition := func(ctx context.Context, dir string) ([]dataFile, error) {
		partition, err := Open(t.store, dir, Options{}).list(ctx)
		if err != nil {
			return nil, err
		}
		return partition.files, nil
	}
	elsewhere, err := parallel.Map(ctx, t.partitionsElsewhere(), t.store.Concurrency(), listPartition)
	s.files = append(s.files, slices.Concat(elsewhere...)...)
	return err
}

// partitionsElsewhere returns the partitions' folders that a listing of the root, or of another partition, misses.
func (t *Table) partitionsElsewhere() []string {
	partitions := t.options.Registered.Partitions
	root := store.Join(store.Canonical(t.root))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(partitions)), func(dir string) bool {
		_, inAnother := t.options.Registered.partitionOf(dir)
		return inAnother || strings.HasPrefix(store.Join(dir), root) || strings.HasPrefix(root, store.Join(dir))
	})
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
