package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
)

// Recover undoes a swap that was not yet decided, and finishes one that was.
func (t *Table) Recover(ctx context.Context) ([]string, error) {
	if t.options.Out == "" && !t.options.InPlace {
		return nil, nil
	}
	_, notes, err := t.settle(ctx)
	return notes, err
}

// settle brings the journal to rest, and returns its head.
func (t *Table) settle(ctx context.Context) (head *entry, notes []string, err error) {
	j := t.target()
	head, err = j.head(ctx)
	for err == nil && head.Phase != idle {
		if head.Phase == deleting {
			verb := "finished"
			if slices.Contains(head.Abandoned, head.ID) {
				verb = "undid"
			}
			notes = append(notes, fmt.Sprintf("%s a swap that another run had left open in %s", verb, j.root))
			head, err = j.conclude(ctx, head, nil)
			continue
		}
		stalled := head
		if head, err = t.await(ctx, stalled); err == nil && head.number == stalled.number {
			undoAll(head.Swaps, "the run was interrupted")
			head, err = j.advance(ctx, head, entry{Phase: deleting, ID: head.ID, Swaps: head.Swaps, Abandoned: []string{head.ID}})
		}
	}
	return head, notes, err
}

// await gives the run that is publishing time to move on. Object stores publish by copying, so size matters.
func (t *Table) await(ctx context.Context, stalled *entry) (head *entry, err error) {
	const bytesPerPatience, mostPatience = 100 << 20, 30
	var size int64
	for _, w := range stalled.Swaps {
		for _, out := range w.Outputs {
			size += out.Size
		}
	}
	patience := t.options.Patience * time.Duration(min(1+size/bytesPerPatience, mostPatience))
	deadline := time.Now().Add(patience - max(0, time.Since(stalled.Time)))
	for head = stalled; err == nil && head.number == stalled.number && time.Now().Before(deadline); {
		time.Sleep(t.options.Patience / 20)
		head, err = t.target().head(ctx)
	}
	return head, err
}

// conclude deletes the losing side of each decided swap, and closes the entry. Seen may be nil.
func (j journal) conclude(ctx context.Context, decided *entry, seen contents) (_ *entry, err error) {
	if seen == nil {
		if seen, err = j.contents(ctx, decided.Swaps); err != nil {
			return nil, err
		}
	}
	var inputs []string
	for _, w := range decided.Swaps {
		spare, err := j.spareInputs(&w, seen)
		if err != nil {
			// A listing that overlapped another run's work proves nothing.
			if head, headErr := j.head(ctx); headErr != nil || head.number != decided.number {
				return head, headErr
			}
			return nil, err
		}
		inputs = append(inputs, spare...)
	}
	if err := j.discard(ctx, decided.Swaps, inputs); err != nil {
		return nil, err
	}
	return j.advance(ctx, decided, entry{Phase: idle})
}

// spareInputs returns the inputs whose rows are certainly in the outputs.
func (j journal) spareInputs(w *swap, seen contents) (spare []string, _ error) {
	missing := seen.missingOutputs(w)
	if w.Undo != "" {
		return nil, nil
	}
	outputsGone := len(w.Outputs) > 0 && !slices.ContainsFunc(w.Outputs, func(out output) bool {
		_, found := seen[w.Dir][out.Name]
		return found
	})
	for _, in := range w.Inputs {
		switch file, found := seen[w.Dir][in.Name]; {
		case !found || outputsGone: // Somebody has overwritten the partition since.
		case len(missing) > 0:
			return nil, failure.Refusef("%s: an interrupted swap cannot finish, because its output %s is gone or changed; restore that file, and run again", j.root, missing[0])
		case file != in:
			return nil, failure.Refusef("an interrupted swap cannot finish, because %s has changed since its rows were compacted. "+
				"Delete it if it holds the same rows; otherwise move it away, run again, and move it back", j.file(w, in.Name))
		default:
			spare = append(spare, j.file(w, in.Name))
		}
	}
	return spare, nil
}

// discard deletes inputs, and the outputs of undone swaps. Staged files go first, so that none is published afterwards.
func (j journal) discard(ctx context.Context, swaps []swap, inputs []string) error {
	var staged, published []string
	for _, w := range swaps {
		for _, out := range w.Outputs {
			if w.Undo != "" {
				staged, published = append(staged, at(j.root, out.Staged)), append(published, j.file(&w, out.Name))
			}
		}
	}
	if err := deleteAll(ctx, j.store, staged); err != nil {
		return err
	}
	return deleteAll(ctx, j.store, append(published, inputs...))
}

func deleteAll(ctx context.Context, s store.Store, paths []string) error {
	remaining := s.Delete(ctx, paths)
	if len(remaining) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(remaining)))
	return fmt.Errorf("%d files could not be deleted, such as %s: %w", len(remaining), first, remaining[first])
}
