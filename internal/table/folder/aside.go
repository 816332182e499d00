package folder

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
)

const (
	recordVersion = 1
	idTimeLayout  = "20060102T150405Z"
)

// asideName matches the inputs and the record of one call to Replace, and captures its ID and the rest.
// It is hidden, and has nothing of an input's own name, so that no glob for data files matches.
var asideName = lazyregexp.New(`^\.(\d{8}T\d{6}Z-[A-Z2-7]+)(-\d+-\d+\.aside|\.record)$`)

// newID starts with the time, which dates the files of a run that died.
func newID() string {
	const randomLength = 16
	return time.Now().UTC().Format(idTimeLayout) + "-" + rand.Text()[:randomLength]
}

// timeOf returns when an ID was made. Those of version 1 do not say.
func timeOf(id string) (_ time.Time, dated bool) {
	stamp, _, _ := strings.Cut(id, "-")
	made, err := time.Parse(idTimeLayout, stamp)
	return made, err == nil
}

// record says what one call to Replace set aside. It counts only while the journal lists it as kept.
type record struct {
	Version int    `json:"version"`
	Swaps   []swap `json:"swaps"`
	// Published gives each output's time in milliseconds, by its path.
	Published map[string]int64 `json:"published"`
}

func (w *swap) asidePath(input int) string { return fmt.Sprintf("%s-%d.aside", w.Aside, input) }

// asidePaths returns the second names of the inputs.
func (w *swap) asidePaths() []string {
	if w.Aside == "" {
		return nil
	}
	paths := make([]string, len(w.Inputs))
	for i := range paths {
		paths[i] = w.asidePath(i)
	}
	return paths
}

// nameAside chooses the inputs' second names, in a folder that is no more open than their own.
func (j journal) nameAside(begun *entry, area string) error {
	if !begun.NoUndo && begun.replaces() {
		begun.Record = area + "/." + begun.ID + ".record"
	}
	top := j.root
	if area == outsideDir {
		top, _ = splitPartitions(j.root)
	}
	for i := range begun.Swaps {
		w := &begun.Swaps[i]
		if w.Cancelled != "" || len(w.Inputs) == 0 {
			continue
		}
		dir, err := local.Shelter(j.locate(area), at(j.root, w.Dir), top)
		if err != nil {
			return err
		}
		shelter := strings.TrimPrefix(dir, j.locate(area))
		w.Aside = fmt.Sprintf("%s%s/.%s-%d", area, shelter, begun.ID, i)
	}
	return nil
}

// setAside gives the inputs their second names, so that deleting the first ones can be taken back.
func (j journal) setAside(ctx context.Context, swaps []swap) error {
	var pairs []store.Pair
	for _, w := range swaps {
		if w.Cancelled != "" {
			continue
		}
		for i, in := range w.Inputs {
			pairs = append(pairs, store.Pair{From: j.file(&w, in.Name), To: j.locate(w.asidePath(i))})
		}
	}
	return j.store.Clone(ctx, pairs)
}

// checkRemovable returns, by folder, why we are not allowed to remove the given files from it.
func (j journal) checkRemovable(ctx context.Context, files map[string][]string) map[string]error {
	forbidden := map[string]error{}
	if local.OnDisk(j.root) {
		for dir := range files {
			if err := local.CheckRemovable(at(j.root, dir), files[dir]); err != nil {
				forbidden[dir] = err
			}
		}
		return forbidden
	}
	// A bucket tells only when asked to delete. Where it refuses, we could not take our outputs back either.
	var probes []string
	for dir := range files {
		probes = append(probes, store.Join(at(j.root, dir), ".desilt-probe"))
	}
	for probe, err := range j.store.Delete(ctx, probes) {
		relative, _ := below(j.root, probe)
		forbidden[path.Dir(relative)] = err
	}
	return forbidden
}

func (j journal) writeRecord(ctx context.Context, begun *entry, seen contents) error {
	r := record{Version: recordVersion, Swaps: begun.Swaps, Published: map[string]int64{}}
	for _, w := range r.Swaps {
		for _, out := range w.Outputs {
			r.Published[path.Join(w.Dir, out.Name)] = seen[w.Dir][out.Name].Modified
		}
	}
	return store.Write(ctx, j.store, j.locate(begun.Record), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(r)
	})
}

func (j journal) readRecord(ctx context.Context, k kept) (*record, error) {
	file := j.locate(k.Record)
	data, err := store.ReadAll(ctx, j.store, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.Refusef("%s: the compaction cannot be undone, because its record %s is gone", j.root, file)
	}
	if err != nil {
		return nil, err
	}
	r := &record{}
	err = json.Unmarshal(data, r)
	if r.Version > recordVersion {
		return nil, failure.Refusef("%s has version %d, and this desilt knows only %d; upgrade it",
			file, r.Version, recordVersion)
	}
	if err != nil || r.Version < 1 || slices.ContainsFunc(r.Swaps, func(w swap) bool { return !w.valid() }) {
		return nil, failure.Refusef("%s: the compaction cannot be undone, because its record %s is damaged",
			j.root, file)
	}
	return r, nil
}
