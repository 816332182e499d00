package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
)

const (
	changeFeedProperty = "delta.enableChangeDataFeed"
	restartFeed        = "stop its writers, let the feed's readers catch up, set " + changeFeedProperty + " to false, " +
		"run this again, set it to true, and start the readers from that version"
)

// checkFeed refuses if the changes after a version would read differently under the new partition columns.
// Readers of the feed take those columns from the log's entry for each file, and all others from the file itself.
func (r *repartition) checkFeed(ctx context.Context, s *snapshot, after int64, remedy string) error {
	if !r.Atomic() || !s.enabled(changeFeedProperty) {
		return nil
	}
	files, err := s.feedFiles(ctx, after)
	if err != nil {
		return err
	}
	return r.eachRead(ctx, len(files), func(ctx context.Context, i int) error {
		column, err := r.unreadableColumn(ctx, &files[i])
		if column == "" || err != nil {
			return err
		}
		return failure.Refusef("cannot give %s other partitions: its change data feed would then read %s as null in "+
			"earlier changes, such as those of %s; %s", r.location, column, r.nameOf(files[i].path), remedy)
	})
}

// feedFiles returns the files that the feed reads for the commits after a version, back to where it was last enabled.
func (s *snapshot) feedFiles(ctx context.Context, after int64) ([]fileAction, error) {
	commits, err := s.newestCommits(ctx, int(s.version-after))
	if err != nil {
		return nil, err
	}
	changes := make([][]fileAction, len(commits))
	defined := make([]*metadata, len(commits))
	err = s.table.eachRead(ctx, len(commits), func(ctx context.Context, i int) (err error) {
		changes[i], defined[i], err = s.table.readChanges(ctx, commits[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	// The commits are newest first, so a metadata action holds for those before it in the list.
	enabled := 0
	for i, m := range defined {
		if m == nil {
			continue
		}
		if !strings.EqualFold(m.Configuration[changeFeedProperty], "true") {
			return slices.Concat(changes[:enabled]...), err
		}
		enabled = i + 1
	}
	return slices.Concat(changes...), err
}

// readChanges returns a commit's change files or, if it has none, the files whose rows it added or removed.
func (t *Table) readChanges(ctx context.Context, file logFile) ([]fileAction, *metadata, error) {
	var all header
	var changes, data []fileAction
	err := t.readJSON(ctx, file, false, func(b *block) error {
		all.merge(&b.header)
		changes = append(changes, b.changes...)
		for _, a := range b.files {
			if a.dataChange {
				data = append(data, fileAction{path: a.path, partition: a.partition, size: a.size})
			}
		}
		return nil
	})
	if len(changes) == 0 {
		changes = data
	}
	return changes, all.metadata, err
}

// unreadableColumn names a column that the feed would no longer find for a file, or returns "".
func (r *repartition) unreadableColumn(ctx context.Context, a *fileAction) (string, error) {
	var logged map[string]*string
	if err := json.Unmarshal([]byte(a.partition), &logged); err != nil {
		return "", fmt.Errorf("the partition values of %s cannot be read: %w", a.path, err)
	}
	isLogged := func(f *schema.Field) bool {
		sameName := func(name string) bool { return strings.EqualFold(name, f.StoredName()) }
		return slices.ContainsFunc(slices.Collect(maps.Keys(logged)), sameName)
	}
	target := r.write.target
	var moved []*schema.Field
	for i := range target.fields {
		field := &target.fields[i]
		partitions := target.partitionIndex(field) >= 0
		// A new generated column is null in earlier changes, as any added column is.
		isNew := schema.Index(r.write.base.fields, field.Name) < 0
		if partitions != isLogged(field) && !isNew {
			moved = append(moved, field)
		}
	}
	if len(moved) == 0 {
		return "", nil
	}
	stored, err := r.storedColumns(ctx, a)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // A vacuum has ended that part of the feed.
	}
	if err != nil {
		return "", err
	}
	for _, field := range moved {
		if !isLogged(field) || schema.Index(stored, field.StoredName()) < 0 {
			return field.Name, nil
		}
	}
	return "", nil
}

func (t *Table) storedColumns(ctx context.Context, a *fileAction) ([]schema.Field, error) {
	path := t.pathOf(t.nameOf(a.path))
	size := a.size
	if size < 0 { // A remove action need not give it.
		entry, err := t.store.Stat(ctx, path)
		if err != nil {
			return nil, err
		}
		size = entry.Size
	}
	footer, err := parquet.OpenFooter(ctx, t.store, path, size)
	if err != nil {
		return nil, err
	}
	defer footer.Close()
	return footer.Schema()
}
