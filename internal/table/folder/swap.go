package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/table"
)

const swapAttempts = 20

// Replace swaps staged files for their inputs, or keeps them for Finish to put in the copy.
// It checks the inputs themselves, since other writers leave no version behind.
func (t *Table) Replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	swaps, err := t.swapsOf(replacement.Rewrites)
	if err != nil {
		return table.Outcome{}, err
	}
	switch {
	case t.options.InPlace:
		return t.swap(ctx, swaps, func(ctx context.Context) (contents, error) { return t.inspect(ctx, swaps) })
	case t.options.Out != "":
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forCopy = append(t.forCopy, swaps...)
		return table.Outcome{Version: base}, nil
	}
	return table.Outcome{}, failure.Usagef("%s is a plain folder; give --out DIR or --in-place", t.root)
}

func (t *Table) swapsOf(rewrites []table.Rewrite) ([]swap, error) {
	swaps := make([]swap, len(rewrites))
	seen := map[string]bool{}
	for i, rewrite := range rewrites {
		w, fits := &swaps[i], true
		w.Dir = rewrite.Partition
		for _, file := range rewrite.Removed {
			name, inside := below(at(t.root, w.Dir), file.Path)
			fits = fits && inside && !seen[file.Path]
			seen[file.Path] = true
			w.Inputs = append(w.Inputs, input{name, file.Size, file.Modified})
		}
		for _, file := range rewrite.Added {
			staged, inside := below(t.target().root, file.Path)
			name := strings.TrimSuffix(path.Base(staged), stagedSuffix)
			fits = fits && inside && !Hidden(name) && !seen[at(t.root, path.Join(w.Dir, name))]
			seen[at(t.root, path.Join(w.Dir, name))] = true
			w.Outputs = append(w.Outputs, output{name, file.Size, staged})
		}
		if !fits || !w.valid() {
			return nil, failure.Usagef("%s: the rewrite of %q names a file twice, or one outside its folder; plan again", t.root, w.Dir)
		}
	}
	return swaps, nil
}

// swap takes swaps through the journal. Inspect lists their folders, and undoes those that are stale.
func (t *Table) swap(ctx context.Context, swaps []swap, inspect func(context.Context) (contents, error)) (table.Outcome, error) {
	j := t.target()
	for range swapAttempts {
		head, _, err := t.settle(ctx)
		if err != nil {
			return table.Outcome{}, err
		}
		before, err := inspect(ctx)
		if err != nil {
			return table.Outcome{}, err
		}
		if err := before.namesFree(j.root, swaps); err != nil {
			return table.Outcome{}, err
		}
		if !slices.ContainsFunc(swaps, func(w swap) bool { return w.Undo == "" }) {
			return outcome(swaps, head), nil
		}
		// From here an interrupt would leave rows doubled, so it waits for the swap.
		ctx, id := context.WithoutCancel(ctx), rand.Text()
		head, err = j.advance(ctx, head, entry{Phase: publishing, ID: id, Swaps: swaps})
		if err != nil {
			return table.Outcome{}, t.unfinished(err)
		}
		if head.ID == id && head.Phase == publishing {
			return t.complete(ctx, head)
		}
	}
	return table.Outcome{}, failure.Conflictf("%s: other runs kept swapping its files; run again", j.root)
}

// complete publishes, decides and deletes.
func (t *Table) complete(ctx context.Context, begun *entry) (table.Outcome, error) {
	j, swaps := t.target(), begun.Swaps
	seen, cause := t.publish(ctx, swaps)
	if cause != nil {
		undoAll(swaps, cause.Error())
	}
	head, err := j.advance(ctx, begun, entry{Phase: deleting, ID: begun.ID, Swaps: swaps})
	switch {
	case err != nil:
	case slices.Contains(head.Abandoned, begun.ID):
		// Our files may have arrived after the other run looked for them.
		undoAll(swaps, "another run took this swap for an interrupted one, and undid it")
		err = j.discard(ctx, swaps, nil)
	case head.ID == begun.ID && head.Phase == deleting:
		head, err = j.conclude(ctx, head, seen)
	}
	if err != nil {
		return table.Outcome{}, t.unfinished(errors.Join(cause, err))
	}
	if cause != nil && !errors.Is(cause, failure.ErrRefused) {
		return table.Outcome{}, fmt.Errorf("%s: the swap was undone: %w", j.root, cause)
	}
	return outcome(swaps, head), nil
}

// publish moves the outputs into view, and then undoes the swaps whose files are not all as planned.
func (t *Table) publish(ctx context.Context, swaps []swap) (contents, error) {
	j := t.target()
	// A run on a parent or a subfolder has its own journal. Each writes its entry before it reads the other's.
	if err := othersIdle(ctx, t.store, overlapping(j.root, swaps)); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(t.store.Concurrency())
	for _, w := range swaps {
		for _, out := range w.Outputs {
			if w.Undo == "" {
				group.Go(func() error { return ignoreMissing(t.store.Move(ctx, at(j.root, out.Staged), j.file(&w, out.Name))) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	seen, err := j.contents(ctx, swaps)
	if err != nil {
		return nil, err
	}
	for i := range swaps {
		w := &swaps[i]
		if missing := seen.missingOutputs(w); w.Undo == "" && len(missing) > 0 {
			w.Undo = fmt.Sprintf("the staged file %s was removed or changed", missing[0])
		}
	}
	seen.undoStale(swaps)
	if lost := slices.IndexFunc(swaps, func(w swap) bool { return w.Undo != "" }); lost >= 0 && t.options.Out != "" {
		undoAll(swaps, swaps[lost].Undo) // A copy is whole or absent.
	}
	return seen, nil
}

func (t *Table) inspect(ctx context.Context, swaps []swap) (contents, error) {
	seen, err := t.target().contents(ctx, swaps)
	if err == nil {
		seen.undoStale(swaps)
	}
	return seen, err
}

// overlapping returns the other folders that hold files of these swaps.
func overlapping(root string, swaps []swap) []string {
	dirs := ancestors(root)
	for _, w := range swaps {
		for dir := w.Dir; dir != "."; dir = path.Dir(dir) {
			dirs = append(dirs, at(root, dir))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func undoAll(swaps []swap, reason string) {
	for i := range swaps {
		swaps[i].Undo = reason
	}
}

func outcome(swaps []swap, head *entry) table.Outcome {
	result := table.Outcome{Lost: map[int]string{}}
	for i, w := range swaps {
		if w.Undo != "" {
			result.Lost[i] = w.Undo
		} else {
			result.Version = strconv.FormatInt(head.number, 10)
		}
	}
	return result
}

func (t *Table) unfinished(err error) error {
	return fmt.Errorf("%s: the swap is unfinished, and readers may see rows twice until you run the same command again: %w (%w)",
		t.target().root, err, table.ErrOutcomeUnknown)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
