package folder

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// contents is what the folders of some swaps hold, by folder and name.
type contents map[string]map[string]input

func (j journal) contents(ctx context.Context, swaps []swap) (contents, error) {
	dirs := make([]string, len(swaps))
	for i := range swaps {
		dirs[i] = swaps[i].Dir
	}
	return j.contentsOf(ctx, dirs)
}

func (j journal) contentsOf(ctx context.Context, dirs []string) (contents, error) {
	seen := contents{}
	for _, dir := range dirs {
		seen[dir] = map[string]input{}
	}
	dirs = slices.Collect(maps.Keys(seen))
	err := parallel.ForEach(ctx, len(dirs), j.store.Concurrency(), func(ctx context.Context, i int) error {
		return j.store.List(ctx, j.locate(dirs[i]), store.ListOptions{}, func(file store.Entry) error {
			name := path.Base(file.Path)
			seen[dirs[i]][name] = input{name, file.Size, file.Modified.UnixMilli()}
			return nil
		})
	})
	return seen, err
}

// inputsOf returns the contents of folders that hold nothing but the inputs of some swaps.
func inputsOf(swaps []swap) contents {
	seen := contents{}
	for _, w := range swaps {
		if seen[w.Dir] == nil {
			seen[w.Dir] = map[string]input{}
		}
		for _, in := range w.Inputs {
			seen[w.Dir][in.Name] = in
		}
	}
	return seen
}

func (j journal) file(w *swap, name string) string { return store.Join(at(j.root, w.Dir), name) }

// inputPaths returns where the inputs of w lie.
func (j journal) inputPaths(w *swap) []string {
	paths := make([]string, len(w.Inputs))
	for i, in := range w.Inputs {
		paths[i] = j.file(w, in.Name)
	}
	return paths
}

// outputPaths returns where the outputs of w lie once they are published.
func (j journal) outputPaths(w *swap) []string {
	paths := make([]string, len(w.Outputs))
	for i, out := range w.Outputs {
		paths[i] = j.file(w, out.Name)
	}
	return paths
}

// cancelStale cancels the swaps of which an input is gone or different.
func (c contents) cancelStale(swaps []swap) {
	for i := range swaps {
		w := &swaps[i]
		for _, in := range w.Inputs {
			if w.Cancelled == "" && c[w.Dir][in.Name] != in {
				w.Cancelled = fmt.Sprintf("another writer removed or changed %s", path.Join(w.Dir, in.Name))
			}
		}
	}
}

func (c contents) missingOutputs(w *swap) (missing []string) {
	for _, out := range w.Outputs {
		if file, found := c[w.Dir][out.Name]; !found || file.Size != out.Size {
			missing = append(missing, path.Join(w.Dir, out.Name))
		}
	}
	return missing
}

// outputsGone reports whether none of the outputs is left, as when somebody has overwritten the partition.
func (c contents) outputsGone(w *swap) bool {
	return len(w.Outputs) > 0 && !slices.ContainsFunc(w.Outputs, func(out output) bool {
		_, found := c[w.Dir][out.Name]
		return found
	})
}

// namesFree stops a swap that is committed twice, since cancelling it would delete the first one's outputs.
func (c contents) namesFree(root string, swaps []swap) error {
	for _, w := range swaps {
		for _, out := range w.Outputs {
			if _, taken := c[w.Dir][out.Name]; taken {
				return failure.Conflictf("%s already holds %s, so this result was committed before; plan again",
					root, path.Join(w.Dir, out.Name))
			}
		}
	}
	return nil
}
