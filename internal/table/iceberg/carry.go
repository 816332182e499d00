package iceberg

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/undo"
)

// carrier keeps rewrites alive when other writers delete rows of their inputs, by writing deletes for the outputs.
type carrier struct {
	deletes *deletes.Carrier
	// deleted has the positions of the newest attempt, by the output's path.
	deleted map[string]*roaring64.Bitmap
	written map[writtenDeletes]manifest.Entry
}

// writtenDeletes identifies a delete file that a later attempt can use again.
type writtenDeletes struct {
	positions     *roaring64.Bitmap
	formatVersion int
}

// translate returns the rewrites that can be committed, and records the others in the outcome.
func (c *carrier) translate(
	ctx context.Context, s *snapshot, valid []validRewrite, outcome *table.Outcome,
) ([]validRewrite, error) {
	if c.deletes == nil {
		c.deletes = deletes.NewCarrier(s.store)
		c.written = map[writtenDeletes]manifest.Entry{}
	}
	changes := map[*table.Rewrite]map[int]deletes.Change{}
	for _, rewrite := range valid {
		if len(rewrite.changes) > 0 {
			changes[rewrite.Rewrite] = rewrite.changes
		}
	}
	carried, err := c.deletes.Carry(ctx, changes)
	if err != nil {
		return nil, err
	}
	c.deleted = map[string]*roaring64.Bitmap{}
	var kept []validRewrite
	for _, rewrite := range valid {
		result := carried[rewrite.Rewrite]
		if result == nil {
			kept = append(kept, rewrite)
			continue
		}
		if result.Lost != nil {
			outcome.Lost[rewrite.position] = "another writer deleted rows of its files, and " + result.Lost.Error()
			continue
		}
		kept = append(kept, rewrite)
		outcome.RowsCarried += result.Rows()
		for i, deleted := range result.Deleted {
			if !deleted.IsEmpty() {
				c.deleted[s.spelled(rewrite.Added[i].Path)] = deleted
			}
		}
	}
	return kept, nil
}

// write returns the entries of the outputs' delete files, and writes those that no earlier attempt wrote.
func (c *carrier) write(
	ctx context.Context, s *snapshot, d *draft, outputs []manifest.Entry,
) ([]manifest.Entry, error) {
	var entries []manifest.Entry
	var fresh []*deleteFile
	for i := range outputs {
		deleted := c.deleted[outputs[i].Path]
		if deleted == nil {
			continue
		}
		key := writtenDeletes{positions: deleted, formatVersion: s.Version}
		if _, known := c.written[key]; !known {
			file, err := s.newDeleteFile(outputs[i].Path, outputs[i].Partition, deleted)
			if err != nil {
				return nil, err
			}
			d.note(s, file.Path)
			c.written[key] = file.Entry
			fresh = append(fresh, file)
		}
		entries = append(entries, c.written[key])
	}
	if len(entries) != len(c.deleted) {
		return nil, fmt.Errorf("%s: a new file with deleted rows is not among the outputs", s.owner.name)
	}
	err := s.inParallel(ctx, len(fresh), func(ctx context.Context, i int) error {
		return store.WriteAll(ctx, s.store, store.LocalPath(fresh[i].Path), fresh[i].content)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: cannot write the deletes of the new files: %w", s.owner.name, err)
	}
	return entries, nil
}

// readCarried learns which rows of its outputs a compaction's snapshot marked as deleted.
func (r *reversal) readCarried(ctx context.Context, s *snapshot, step *step) error {
	var entries []*manifest.Entry
	err := s.eachEntry(ctx, step.carried, func(e *manifest.Entry) { entries = append(entries, e) })
	if err != nil || len(entries) == 0 {
		return err
	}
	index := s.indexDeletes(entries)
	for i := range step.added {
		deleted, err := r.deletedRows(ctx, index, &step.added[i])
		if err != nil {
			return err
		}
		r.carried[undo.OriginalName(step.added[i].Path)] = deleted
	}
	return nil
}

// asCommitted reports whether an output's deleted rows are just those that were carried onto it.
func (r *reversal) asCommitted(name string, deleted *roaring64.Bitmap) bool {
	if carried := r.carried[name]; carried != nil {
		return carried.Equals(deleted)
	}
	return deleted.IsEmpty()
}

// deletesOf returns the vectors and position deletes that name only one of the data files.
func (c *census) deletesOf(files []*located) (found []*located) {
	paths := map[string]bool{}
	for _, file := range files {
		paths[file.Path] = true
	}
	for _, e := range c.deletes {
		if paths[e.Target] {
			found = append(found, e)
		}
	}
	return found
}
