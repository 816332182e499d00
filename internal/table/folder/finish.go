package folder

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

const (
	// stagedLifetime is how long a filtered run spares staged files, which may be another partition's.
	stagedLifetime = 7 * 24 * time.Hour
	parallelCopies = 8
)

// Finish publishes the copy, if one was asked for, and deletes the staged files of dead runs.
func (t *Table) Finish(ctx context.Context, filtered bool) (notes []string, err error) {
	if t.options.Out != "" {
		notes, err = t.publishCopy(ctx)
		if err != nil {
			return nil, err
		}
	}
	more, err := t.eachOutlying(ctx, func(folder *Table, ctx context.Context) ([]string, error) {
		return folder.Finish(ctx, filtered)
	})
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	notes = slices.Concat(notes, t.notes, more)
	t.notes = nil
	t.mu.Unlock()
	// A run that is alive after all only loses its swap.
	cutoff := t.opened
	if filtered && t.options.Out == "" {
		cutoff = cutoff.Add(-stagedLifetime)
	}
	own := at(t.target().root, table.OwnFolder)
	staged, err := store.ListAll(ctx, t.store, at(t.target().root, stageDir), store.ListOptions{Recursive: true})
	if err != nil {
		return notes, err
	}
	var dead []string
	for _, file := range staged {
		relative, _ := below(own, file.Path)
		if leftover.MatchString(relative) && file.Modified.Before(cutoff) {
			dead = append(dead, file.Path)
		}
	}
	return notes, deleteAll(ctx, t.store, dead)
}

func (t *Table) permitCopy(ctx context.Context) error {
	source := store.Join(store.Canonical(t.root))
	out := store.Join(store.Canonical(t.options.Out))
	if strings.HasPrefix(source, out) || strings.HasPrefix(out, source) {
		return failure.Usagef("--out %s overlaps %s, where readers would see rows twice; choose a folder outside it",
			t.options.Out, t.root)
	}
	if err := t.permitRegisteredCopy(); err != nil {
		return err
	}
	destination := ownership.Folder{Store: t.store, Location: t.options.Out}
	if err := destination.Permit(ctx, false); err != nil {
		return fmt.Errorf("--out %s cannot take the copy: %w", t.options.Out, err)
	}
	return t.outIsEmpty(ctx)
}

func (t *Table) outIsEmpty(ctx context.Context) error {
	head, err := t.target().state(ctx)
	if err != nil || head.Phase == publishing { // A dry run has not cancelled it.
		return err
	}
	file, err := anyVisible(ctx, t.store, t.options.Out)
	if file != "" {
		return failure.Refusef("--out %s already holds files, such as %s; choose a new or empty folder",
			t.options.Out, file)
	}
	return err
}

// publishCopy stages every file that was not rewritten, and publishes the whole copy as one swap.
func (t *Table) publishCopy(ctx context.Context) ([]string, error) {
	t.mu.Lock()
	swaps := t.forCopy
	t.forCopy = nil
	t.mu.Unlock()
	rest, err := t.notRewritten(ctx, swaps)
	if err != nil {
		return nil, err
	}
	copies := make([]swap, len(rest))
	err = parallel.ForEach(ctx, len(rest), parallelCopies, func(ctx context.Context, i int) error {
		file := rest[i]
		relative, _ := below(t.root, file.Path)
		out := output{copyName(path.Base(relative)), file.Size, path.Join(stageDir, rand.Text()+stagedSuffix)}
		in := input{Name: path.Base(relative), Size: file.Size}
		copies[i] = swap{Dir: path.Dir(relative), Inputs: []input{in}, Outputs: []output{out}}
		return store.Copy(local.Derived(ctx, []string{file.Path}), t.store, file.Path, at(t.options.Out, out.Staged))
	})
	if err != nil {
		return nil, err
	}
	swaps = append(swaps, copies...)
	keepFirstFiles(swaps, inputsOf(swaps))
	for i := range swaps {
		swaps[i].Inputs = nil
	}
	inspect := func(ctx context.Context) (contents, error) { return nil, t.outIsEmpty(ctx) }
	result, err := t.swap(ctx, "", swaps, inspect)
	if err != nil {
		return nil, err
	}
	for _, reason := range result.Lost {
		return nil, failure.Conflictf("%s was not written: %s; run again", t.options.Out, reason)
	}
	return []string{fmt.Sprintf("the copy is in %s, with %d files copied as they were", t.options.Out, len(rest))}, nil
}

// notRewritten lists the source again, so that the copy holds exactly the rows of one listing.
func (t *Table) notRewritten(ctx context.Context, swaps []swap) ([]store.Entry, error) {
	s, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	if s.damaged != nil {
		return nil, s.damaged
	}
	rewritten := map[string]input{}
	for _, w := range swaps {
		for _, in := range w.Inputs {
			rewritten[at(t.root, path.Join(w.Dir, in.Name))] = in
		}
	}
	all := s.others
	for _, file := range s.files {
		all = append(all, file.Entry)
	}
	rest := slices.DeleteFunc(all, func(file store.Entry) bool {
		same := rewritten[file.Path] == input{path.Base(file.Path), file.Size, file.Modified.UnixMilli()}
		if same {
			delete(rewritten, file.Path)
		}
		return same
	})
	for file := range rewritten {
		return nil, failure.Conflictf("%s was not written, because another writer removed or changed %s; run again",
			t.options.Out, file)
	}
	return rest, nil
}

// copyName makes a name unique to this run, so that cancelling one run never deletes another's file.
func copyName(name string) string {
	if !MayHoldData(name) {
		return name
	}
	return tagged(name, rand.Text())
}

// tagged puts the end of a random id before a name's extensions.
func tagged(name, id string) string {
	const tagLength = 8
	stem, _, _ := strings.Cut(name, ".")
	return stem + "-" + strings.ToLower(id[max(0, len(id)-tagLength):]) + name[len(stem):]
}
