package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
)

// longestStall is how long a silent run is taken to be alive, and about to delete the inputs of its swap.
const longestStall = time.Hour

// conclude deletes the losing side of each decided swap, and rolls back those whose inputs will not go.
// Rival is when another run last began to delete them, if one did. Seen may be nil.
func (t *Table) conclude(ctx context.Context, decided *entry, rival time.Time, seen contents) (*entry, error) {
	j := t.target()
	if seen == nil {
		var err error
		seen, err = j.contents(ctx, decided.Swaps)
		if err != nil {
			return nil, err
		}
	}
	var inputs []string
	for _, w := range decided.Swaps {
		replaced, err := j.replacedInputs(&w, seen)
		if err != nil {
			return j.unlessMovedOn(ctx, decided, err)
		}
		inputs = append(inputs, replaced...)
	}
	if err := j.discard(ctx, decided); err != nil {
		return nil, err
	}
	remaining := j.store.Delete(ctx, inputs)
	if len(remaining) > 0 && !j.canRollBack(ctx, decided, rival) {
		// We delete no more, so a later run need not wait for us.
		withdrawn := decided.continued(deleting)
		withdrawn.Busy = rival
		_, _ = j.advance(ctx, decided, withdrawn)
		return nil, undeleted(remaining)
	}
	t.deleteSpare(ctx, decided.Spare)
	return j.close(ctx, decided, remaining)
}

// unlessMovedOn returns err only if the entry is still the head: a listing that overlapped a later one proves nothing.
func (j journal) unlessMovedOn(ctx context.Context, open *entry, err error) (*entry, error) {
	head, headErr := j.head(ctx)
	if headErr != nil || head.number != open.number {
		return head, headErr
	}
	return nil, err
}

// replacedInputs returns the inputs whose rows are certainly in the outputs.
func (j journal) replacedInputs(w *swap, seen contents) (replaced []string, _ error) {
	if w.Cancelled != "" || seen.outputsGone(w) {
		return nil, nil
	}
	missing := seen.missingOutputs(w)
	for _, in := range w.Inputs {
		file, found := seen[w.Dir][in.Name]
		switch {
		case !found:
		case len(missing) > 0:
			return nil, failure.Refusef("%s: an interrupted swap cannot finish, because its output %s is gone "+
				"or changed; restore that file, and run again", j.root, missing[0])
		case file != in:
			return nil, failure.Refusef("an interrupted swap cannot finish, because %s has changed since its "+
				"rows were compacted. Delete it if it holds the same rows; otherwise move it away, run again, "+
				"and move it back", j.file(w, in.Name))
		default:
			replaced = append(replaced, j.file(w, in.Name))
		}
	}
	return replaced, nil
}

// canRollBack reports whether every input can be put back, and would then stay.
func (j journal) canRollBack(ctx context.Context, decided *entry, rival time.Time) bool {
	if time.Since(rival) < longestStall {
		return false
	}
	// The inputs of a version 1 swap have no second names, so they must all still be there.
	unsaved := slices.DeleteFunc(slices.Clone(decided.Swaps), func(w swap) bool {
		return w.Cancelled != "" || w.Aside != ""
	})
	seen, err := j.contents(ctx, unsaved)
	seen.cancelStale(unsaved)
	return err == nil && !slices.ContainsFunc(unsaved, func(w swap) bool { return w.Cancelled != "" })
}

// close writes the entry that follows the deletions. It marks as failed each swap of which an input remains.
func (j journal) close(ctx context.Context, decided *entry, remaining map[string]error) (*entry, error) {
	next := decided.next(idle)
	done := kept{ID: decided.ID, Run: decided.Run, Time: time.Now(), Record: decided.Record, Shared: decided.Shared}
	failed := map[int]error{}
	for i, w := range decided.Swaps {
		for _, file := range j.inputPaths(&w) {
			if w.Cancelled == "" && failed[i] == nil && remaining[file] != nil {
				failed[i] = remaining[file]
			}
		}
		if failed[i] != nil {
			next.Restores = append(next.Restores, rollBack(&w))
		}
		if w.Cancelled != "" || failed[i] != nil {
			done.Dropped = append(done.Dropped, i)
		}
		if w.Cancelled == "" && (decided.NoUndo || failed[i] != nil) {
			next.Spare = append(next.Spare, w.asidePaths()...)
		}
	}
	hasRecord := decided.Record != "" && decided.replaces()
	stands := decided.replaces() && len(done.Dropped) < len(decided.Swaps)
	if stands {
		next.Last = decided.Run
	}
	if stands && hasRecord {
		next.Kept = append(next.Kept, done)
	} else if hasRecord {
		next.Spare = append(next.Spare, decided.Record)
	}
	// Second names go only once the journal says that no run will roll back.
	if len(next.Restores) > 0 {
		next.Phase = restoring
	} else if len(next.Spare) > 0 {
		next.Phase = deleting
	}
	if next.Phase != idle {
		next.ID = decided.ID
	}
	if decided.Undoes != "" && len(next.Kept) == 0 {
		if err := store.WriteAll(ctx, j.store, j.undoneMark(decided.number+1), nil); err != nil {
			return nil, err
		}
	}
	head, err := j.advance(ctx, decided, next)
	if err == nil && len(failed) > 0 && !head.mine {
		return nil, undeleted(remaining) // Another run has taken over, and may yet finish either way.
	}
	for i, cause := range failed {
		decided.Swaps[i].fail(cause)
	}
	return head, err
}

// discard deletes all that the cancelled swaps made. Staged files go first, so that none is published afterwards.
func (j journal) discard(ctx context.Context, open *entry) error {
	var staged, published, aside []string
	for _, w := range open.Swaps {
		if w.Cancelled == "" {
			continue
		}
		for _, out := range w.Outputs {
			staged = append(staged, at(j.root, out.Staged))
		}
		published = append(published, j.outputPaths(&w)...)
		aside = append(aside, w.asidePaths()...)
	}
	if open.Record != "" && !open.replaces() {
		aside = append(aside, open.Record)
	}
	if err := deleteAll(ctx, j.store, staged); err != nil {
		return err
	}
	if err := deleteAll(ctx, j.store, published); err != nil {
		return err
	}
	j.store.Delete(ctx, j.locateAll(aside)) // No reader sees what remains, and vacuum deletes it.
	return nil
}

// deleteSpare never holds up the journal, since no reader sees these files.
func (t *Table) deleteSpare(ctx context.Context, spare []string) {
	remaining := t.store.Delete(ctx, t.target().locateAll(spare))
	if len(remaining) == 0 {
		return
	}
	t.note(fmt.Sprintf("%v; no reader sees them, and vacuum will try again", undeleted(remaining)))
}

func (j journal) locateAll(relative []string) []string {
	paths := make([]string, len(relative))
	for i, file := range relative {
		paths[i] = j.locate(file)
	}
	return paths
}

func deleteAll(ctx context.Context, s store.Store, paths []string) error {
	if remaining := s.Delete(ctx, paths); len(remaining) > 0 {
		return undeleted(remaining)
	}
	return nil
}

func undeleted(remaining map[string]error) error {
	first := slices.Min(slices.Collect(maps.Keys(remaining)))
	return fmt.Errorf("%s could not be deleted, such as %s: %w",
		units.Plural(len(remaining), "file"), first, remaining[first])
}
