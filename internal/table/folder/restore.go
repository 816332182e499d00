package folder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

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

// removal is the cancelled swap that deletes the outputs.
func (r *restore) removal() *swap {
	return &swap{Dir: r.Dir, Outputs: r.Outputs, Cancelled: "its inputs are back"}
}

func (r *restore) valid() bool {
	return r.removal().valid() && !slices.ContainsFunc(r.Files, func(file asideFile) bool {
		return !isName(file.Name) || file.Aside != "" && !isAside(file.Aside)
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
func (t *Table) restore(ctx context.Context, open *entry) (*entry, error) {
	j := t.target()
	next := open.continued(deleting)
	next.Restores = nil
	next.Swaps = removals(open.Restores)
	newest, err := t.putBack(ctx, open, next.Swaps)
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
func (t *Table) putBack(ctx context.Context, open *entry, outputs []swap) (newest int64, _ error) {
	j := t.target()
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
	var files []asideFile
	var dirs []string
	for _, r := range restores {
		for _, file := range r.Files {
			files = append(files, file)
			dirs = append(dirs, r.Dir)
		}
	}
	var done atomic.Int64
	err = parallel.ForEach(ctx, len(files), j.store.Concurrency(), func(_ context.Context, i int) error {
		err := j.moveBack(ctx, open.ID, dirs[i], files[i], before)
		if err == nil && t.progress != nil {
			t.progress(done.Add(1), int64(len(files)))
		}
		return err
	})
	if err != nil {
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
	from := j.locate(file.Aside)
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
