package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

const swapAttempts = 20

// Replace swaps staged files for their inputs, or keeps them for Finish to put in the copy.
// It checks the inputs themselves, since other writers leave no version behind.
func (t *Table) Replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	if len(t.outlying) > 0 {
		return t.replaceInEach(ctx, base, replacement)
	}
	return t.replace(ctx, base, replacement)
}

// replace takes the rewrites of files below the root.
func (t *Table) replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	swaps, err := t.swapsOf(replacement.Rewrites)
	if err != nil {
		return table.Outcome{}, err
	}
	broken, err := table.BrokenOutputs(ctx, t.store, replacement.Rewrites)
	if err != nil {
		return table.Outcome{}, err
	}
	for i, cause := range broken {
		swaps[i].Cancelled = cause.Error()
		swaps[i].failure = cause
	}
	switch {
	case t.options.InPlace:
		inspect := func(ctx context.Context) (contents, error) { return t.inspect(ctx, swaps) }
		return t.swap(ctx, replacement.Run.ID, swaps, inspect)
	case t.options.Out != "":
		swaps = slices.DeleteFunc(swaps, func(w swap) bool { return w.failure != nil })
		if err := t.restrictStaged(swaps); err != nil {
			return table.Outcome{}, err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.forCopy = append(t.forCopy, swaps...)
		var result table.Outcome
		if len(swaps) > 0 {
			result.Version = base
		}
		for i, cause := range broken {
			result.Fail(i, cause)
		}
		return result, nil
	}
	return table.Outcome{}, failure.Usagef("%s is a plain folder; give --out DIR or --in-place", t.root)
}

func (t *Table) swapsOf(rewrites []table.Rewrite) ([]swap, error) {
	swaps := make([]swap, len(rewrites))
	seen := map[string]bool{}
	for i, rewrite := range rewrites {
		w := &swaps[i]
		fits := true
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
			fits = fits && inside && !ownership.Hidden(name) && !seen[at(t.root, path.Join(w.Dir, name))]
			seen[at(t.root, path.Join(w.Dir, name))] = true
			w.Outputs = append(w.Outputs, output{name, file.Size, staged})
		}
		if !fits || !w.valid() {
			return nil, failure.Usagef("%s: the rewrite of %q names a file twice, or one outside its folder; plan again",
				t.root, w.Dir)
		}
	}
	return swaps, nil
}

// restrictStaged limits who can read the files for a copy, which Spark may have written.
func (t *Table) restrictStaged(swaps []swap) error {
	source := newJournal(t.store, t.root)
	for _, w := range swaps {
		var staged []string
		for _, out := range w.Outputs {
			staged = append(staged, at(t.options.Out, out.Staged))
		}
		if err := local.Inherit(staged, source.inputPaths(&w)); err != nil {
			return err
		}
	}
	return nil
}

// swap takes swaps through the journal. Inspect lists their folders, and cancels those that are stale.
func (t *Table) swap(
	ctx context.Context, run string, swaps []swap, inspect func(context.Context) (contents, error),
) (table.Outcome, error) {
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
		if !slices.ContainsFunc(swaps, func(w swap) bool { return w.Cancelled == "" }) {
			return outcome(swaps, head), nil
		}
		begun := head.next(publishing)
		begun.ID = newID()
		begun.Run = cmp.Or(run, begun.ID)
		begun.NoUndo = t.options.NoUndo
		begun.Swaps = swaps
		if err := j.nameAside(&begun, t.chooseArea(ctx)); err != nil {
			return table.Outcome{}, err
		}
		// From here an interrupt would leave rows doubled, so it waits for the swap.
		ctx := interrupt.Ignore(ctx)
		head, err = j.advance(ctx, head, begun)
		if err != nil {
			return table.Outcome{}, t.unfinished(err)
		}
		if head.mine {
			return t.complete(ctx, head)
		}
	}
	return table.Outcome{}, failure.Conflictf("%s: other runs kept swapping its files; run again", j.root)
}

// complete publishes, decides and deletes.
func (t *Table) complete(ctx context.Context, begun *entry) (table.Outcome, error) {
	j := t.target()
	swaps := begun.Swaps
	seen, cause := t.publish(ctx, begun)
	if cause != nil {
		cancelAll(swaps, cause.Error())
	}
	decided := begun.continued(deleting)
	decided.Busy = time.Now()
	head, err := j.advance(ctx, begun, decided)
	switch {
	case err != nil:
	case slices.Contains(head.Abandoned, begun.ID):
		// Our files may have arrived after the other run looked for them.
		cancelAll(swaps, "another run took this swap for an interrupted one, and undid it")
		err = j.discard(ctx, begun)
	case head.mine:
		head, err = t.conclude(ctx, head, time.Time{}, seen)
	}
	if err == nil && head.Phase != idle && head.ID == begun.ID {
		head, _, err = t.settleFrom(ctx, head)
	}
	if err != nil {
		return table.Outcome{}, t.unfinished(errors.Join(cause, err))
	}
	if cause != nil && !errors.Is(cause, failure.ErrRefused) {
		return table.Outcome{}, fmt.Errorf("%s: the swap was undone: %w", j.root, cause)
	}
	return outcome(swaps, head), nil
}

// publish gives the inputs their second names and moves the outputs into view.
// It then cancels the swaps whose files are not all as planned.
func (t *Table) publish(ctx context.Context, begun *entry) (contents, error) {
	j := t.target()
	swaps := begun.Swaps
	// A run on a parent or a subfolder has its own journal. Each writes its entry before it reads the other's.
	if err := othersIdle(ctx, t.store, overlapping(j.root, swaps)); err != nil {
		return nil, err
	}
	if err := j.setAside(ctx, swaps); err != nil {
		return nil, err
	}
	if err := j.moveOutputs(ctx, swaps); err != nil {
		return nil, err
	}
	seen, err := j.contents(ctx, swaps)
	if err != nil {
		return nil, err
	}
	for i := range swaps {
		w := &swaps[i]
		if missing := seen.missingOutputs(w); w.Cancelled == "" && len(missing) > 0 {
			w.Cancelled = fmt.Sprintf("the staged file %s was removed or changed", missing[0])
		}
	}
	seen.cancelStale(swaps)
	if lost := slices.IndexFunc(swaps, func(w swap) bool { return w.Cancelled != "" }); lost >= 0 && t.options.Out != "" {
		cancelAll(swaps, swaps[lost].Cancelled) // A copy is whole or absent.
	}
	for _, w := range swaps {
		// In the stage, an output lacked the shelter of its partition's folder, and was more private for that.
		if w.Cancelled == "" {
			if err := local.Inherit(j.outputPaths(&w), j.inputPaths(&w)); err != nil {
				return nil, err
			}
		}
	}
	if begun.Record == "" || !begun.replaces() {
		return seen, nil
	}
	return seen, j.writeRecord(ctx, begun, seen)
}

// moveOutputs passes over a staged file that is missing, as it is once another run has cancelled the swap.
func (j journal) moveOutputs(ctx context.Context, swaps []swap) error {
	var moves []store.Pair
	for _, w := range swaps {
		if w.Cancelled != "" {
			continue
		}
		for _, out := range w.Outputs {
			moves = append(moves, store.Pair{From: at(j.root, out.Staged), To: j.file(&w, out.Name)})
		}
	}
	// A move that is cut short may still take effect after we have cleared up, so a failure interrupts no other.
	return parallel.ForEach(ctx, len(moves), j.store.Concurrency(), func(_ context.Context, i int) error {
		return ignoreMissing(j.store.Move(ctx, moves[i].From, moves[i].To))
	})
}

// inspect cancels, before they begin, the swaps that must not or cannot be made.
func (t *Table) inspect(ctx context.Context, swaps []swap) (contents, error) {
	j := t.target()
	seen, err := j.contents(ctx, swaps)
	if err != nil {
		return nil, err
	}
	seen.cancelStale(swaps)
	doomed := map[string][]string{}
	for _, w := range swaps {
		doomed[w.Dir] = append(doomed[w.Dir], j.inputPaths(&w)...)
	}
	forbidden := j.checkRemovable(ctx, doomed)
	t.mu.Lock()
	linked := t.linked
	t.mu.Unlock()
	for i := range swaps {
		w := &swaps[i]
		switch {
		case w.Cancelled != "":
		case slices.ContainsFunc(j.inputPaths(w), func(file string) bool { return linked[file] }):
			w.Cancelled = "an input is a symbolic link, or one points to it"
		case len(w.Outputs) == 0:
			w.Cancelled = "the inputs have no rows, and nothing else would hold their columns"
		case forbidden[w.Dir] != nil:
			w.fail(forbidden[w.Dir])
		}
	}
	keepFirstFiles(swaps, seen)
	return seen, nil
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

func cancelAll(swaps []swap, reason string) {
	for i := range swaps {
		swaps[i].Cancelled = reason
	}
}

func outcome(swaps []swap, head *entry) table.Outcome {
	result := table.Outcome{Lost: map[int]string{}, Failed: map[int]error{}}
	for i, w := range swaps {
		if w.failure != nil {
			result.Failed[i] = w.failure
		}
		if w.Cancelled != "" {
			result.Lost[i] = w.Cancelled
		} else {
			result.Version = strconv.FormatInt(head.number, 10)
		}
	}
	return result
}

func (t *Table) unfinished(err error) error {
	return fmt.Errorf(
		"%s: the swap is unfinished, and readers may see rows twice until you run the same command again: %w (%w)",
		t.target().root, err, table.ErrOutcomeUnknown)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
