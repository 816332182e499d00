package delta

import (
	"context"
	"fmt"
	"slices"
)

// needs says which parts of file actions a reader uses. Sizes, times,
// partition values and deletion vectors always come.
type needs struct {
	paths bool
	// details are row counts, tags and lineage. Without them, only files with deletion vectors have row counts.
	details bool
	stats   bool
	// tombstones adds the remove actions that nothing has superseded.
	tombstones bool
}

// tailIndex says which file actions are the last word on their file.
type tailIndex struct {
	touched map[fileKey]struct{}
	// final is by commit, then by action.
	final [][]bool
}

func indexTail(tail []*commit) *tailIndex {
	total := 0
	for _, c := range tail {
		total += len(c.keys)
	}
	index := &tailIndex{touched: make(map[fileKey]struct{}, total), final: make([][]bool, len(tail))}
	for i, c := range slices.Backward(tail) {
		index.final[i] = make([]bool, len(c.keys))
		for k, key := range slices.Backward(c.keys) {
			before := len(index.touched)
			index.touched[key] = struct{}{}
			index.final[i][k] = len(index.touched) > before
		}
	}
	return index
}

// replay visits the snapshot's file actions, one at a time. An action is only valid during the call.
func (s *snapshot) replay(ctx context.Context, need needs, visit func(*fileAction) error) error {
	index := s.index()
	need.paths = need.paths || len(index.touched) > 0 || s.partitions.zoned
	current := func(a *fileAction) bool {
		if len(index.touched) == 0 {
			return true
		}
		_, superseded := index.touched[s.table.keyOf(a)]
		return !superseded
	}
	if err := s.table.scanCheckpoint(ctx, s.checkpoint, need, current, visit); err != nil {
		return err
	}
	for i, c := range s.tail {
		if final := index.final[i]; slices.Contains(final, true) && (c.adds > 0 || need.tombstones) {
			if err := s.table.replayCommit(ctx, c, final, need, visit); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (t *Table) replayCommit(
	ctx context.Context, c *commit, final []bool, need needs, visit func(*fileAction) error,
) error {
	changed := func() error {
		return fmt.Errorf("the log file %s changed while it was read; run the command again", c.file.path)
	}
	err := t.readJSON(ctx, c.file, need.stats && c.adds > 0, func(b *block) error {
		if len(b.files) > len(final) {
			return changed()
		}
		for k := range b.files {
			if a := &b.files[k]; final[k] && (need.tombstones || !a.remove) {
				if err := visit(a); err != nil {
					return err
				}
			}
		}
		final = final[len(b.files):]
		return nil
	})
	if err == nil && len(final) > 0 {
		return changed()
	}
	return err
}
