package folder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// restore takes back swaps of one folder, for an undo or a rollback.
type restore struct {
	Dir   string      `json:"dir"`
	Files []asideFile `json:"files"`
	// Outputs go once all the files are back.
	Outputs []output `json:"outputs"`
}

// asideFile is an input, with the name that it is to have again.
type asideFile struct {
	input
	Aside string `json:"aside,omitempty"`
}

func rollBack(w *swap) restore {
	r := restore{Dir: w.Dir, Outputs: w.Outputs}
	for i, in := range w.Inputs {
		file := asideFile{input: in}
		if w.Aside != "" {
			file.Aside = w.asidePath(i)
		}
		r.Files = append(r.Files, file)
	}
	return r
}

// removal is the undone swap that deletes the outputs.
func (r *restore) removal() *swap {
	return &swap{Dir: r.Dir, Outputs: r.Outputs, Undo: "its inputs are back"}
}

func (r *restore) valid() bool {
	return r.removal().valid() && !slices.ContainsFunc(r.Files, func(file asideFile) bool {
		return !isName(file.Name) || file.Aside != "" && !inside(asideDir, file.Aside)
	})
}

func removals(restores []restore) []swap {
	swaps := make([]swap, len(restores))
	for i := range restores {
		swaps[i] = *restores[i].removal()
	}
	return swaps
}

// restore puts the files back, and then decides against the outputs.
func (j journal) restore(ctx context.Context, open *entry) (*entry, error) {
	next := open.continued(deleting)
	next.Restores = nil
	next.Swaps = removals(open.Restores)
	newest, err := j.putBack(ctx, open, next.Swaps)
	if err != nil {
		return j.unlessMovedOn(ctx, open, err)
	}
	// A bucket gives a restored file a new time, and the file may be an earlier swap's output.
	for i := range next.Kept {
		next.Kept[i].Restored = max(next.Kept[i].Restored, newest)
	}
	return j.advance(ctx, open, next)
}

// putBack returns the latest time of the files, once it has seen them all in place.
func (j journal) putBack(ctx context.Context, open *entry, outputs []swap) (newest int64, _ error) {
	before, err := j.contents(ctx, outputs)
	if err != nil {
		return 0, err
	}
	// The old rows of a partition that somebody has overwritten since stay away.
	restores := slices.DeleteFunc(slices.Clone(open.Restores), func(r restore) bool {
		return before.outputsGone(r.removal())
	})
	for _, r := range restores {
		if missing := before.missingOutputs(r.removal()); len(missing) > 0 {
			return 0, failure.Refusef("%s: an interrupted undo cannot finish, because %s is gone or changed; "+
				"restore that file, and run again", j.root, missing[0])
		}
	}
	var group parallel.Group
	group.SetLimit(j.store.Concurrency())
	for _, r := range restores {
		for _, file := range r.Files {
			group.Go(func() error { return j.moveBack(ctx, open.ID, r.Dir, file, before) })
		}
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	after, err := j.contents(ctx, outputs)
	if err != nil {
		return 0, err
	}
	for _, r := range restores {
		for _, file := range r.Files {
			back, found := after[r.Dir][tagged(file.Name, open.ID)]
			if !found {
				back, found = after[r.Dir][file.Name]
			}
			if !found || back.Size != file.Size {
				return 0, failure.Refusef("an interrupted undo cannot finish, because %s is gone or changed; "+
					"restore that file, and run again", store.Join(at(j.root, r.Dir), file.Name))
			}
			newest = max(newest, back.Modified)
		}
	}
	return newest, nil
}

// moveBack uses up the second name, so that a run that stalled here cannot bring the file back again later.
// If another writer has taken the file's name, it gets one that every run would choose.
func (j journal) moveBack(ctx context.Context, id, dir string, file asideFile, seen contents) error {
	present, taken := seen[dir][file.Name]
	if file.Aside == "" || present == file.input {
		return nil
	}
	from := at(j.root, file.Aside)
	to := store.Join(at(j.root, dir), file.Name)
	if taken {
		same, err := sameBytes(ctx, j.store, from, to)
		if same || err != nil {
			return ignoreMissing(err)
		}
		to = store.Join(at(j.root, dir), tagged(file.Name, id))
	}
	return ignoreMissing(j.store.Move(ctx, from, to))
}

func sameBytes(ctx context.Context, s store.Store, a, b string) (bool, error) {
	first, err := digest(ctx, s, a)
	if err != nil {
		return false, err
	}
	second, err := digest(ctx, s, b)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && bytes.Equal(first, second), err
}

func digest(ctx context.Context, s store.Store, file string) ([]byte, error) {
	r, err := s.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, r)
	return hash.Sum(nil), err
}
