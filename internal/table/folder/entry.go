package folder

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
)

type phase string

const (
	idle phase = "idle"
	// In publishing, inputs get a second name and outputs appear beside them. Any run may abandon it.
	publishing phase = "publishing"
	// In deleting, each swap is decided, and any run may remove the side that lost.
	deleting phase = "deleting"
	// In restoring, inputs come back beside their outputs. Any run may carry it on.
	restoring phase = "restoring"
)

// entry is one state of a journal.
type entry struct {
	number int64
	// mine is set if advance has just written it.
	mine bool
	// parked is set if it was read from the sibling.
	parked bool

	Version int       `json:"version"`
	Phase   phase     `json:"phase"`
	Time    time.Time `json:"time"`
	// Author is random, and lets the writer recognise the entry.
	Author string `json:"author,omitempty"`
	work
	// Abandoned holds the latest IDs that another run cancelled, so that their owners can tell.
	Abandoned []string `json:"abandoned,omitempty"`
	// Kept lists the swaps whose inputs are set aside, oldest first.
	Kept []kept `json:"kept,omitempty"`
	// Last is the run of the last compaction, or empty if that is undone.
	Last string `json:"last,omitempty"`
}

// work is what an open entry is about.
type work struct {
	// ID names one call to Replace or Undo, and Run the compaction that the former belongs to.
	ID     string `json:"id,omitempty"`
	Run    string `json:"run,omitempty"`
	NoUndo bool   `json:"no_undo,omitempty"`
	// Record is where the swaps are written down for a later undo, unless NoUndo is set.
	Record string `json:"record,omitempty"`
	// Undoes is the run that is being taken back.
	Undoes string `json:"undoes,omitempty"`
	Swaps  []swap `json:"swaps,omitempty"`
	// Busy is when a run that may still be alive last began to delete the inputs.
	Busy time.Time `json:"busy,omitzero"`
	// Shared is set once a second run has begun to.
	Shared   bool      `json:"shared,omitempty"`
	Restores []restore `json:"restores,omitempty"`
	// Spare are files in the aside folder that go before the journal comes to rest.
	Spare []string `json:"spare,omitempty"`
}

// swap is one rewrite. Its paths are relative, so that a folder can be moved.
type swap struct {
	Dir     string   `json:"dir"`
	Inputs  []input  `json:"inputs"`
	Outputs []output `json:"outputs"`
	// Aside starts the second names of the inputs. Version 1 gave them none.
	Aside string `json:"aside,omitempty"`
	// Cancelled, if set, is why the inputs stay and the outputs go.
	Cancelled string `json:"undo,omitempty"`
	// failure is set if trying again would not help.
	failure error
}

type input struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

type output struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	Staged string `json:"staged"`
}

// kept is a call to Replace whose inputs and record are in the aside folder.
type kept struct {
	ID     string    `json:"id"`
	Run    string    `json:"run"`
	Time   time.Time `json:"time"`
	Record string    `json:"record"`
	// Dropped gives the places in the record of swaps that were cancelled or rolled back.
	Dropped []int `json:"dropped,omitempty"`
	// Shared means that a stalled run may yet delete files with the inputs' names.
	Shared bool `json:"shared,omitempty"`
	// Restored is the latest time, in milliseconds, of a file that the undoing of a later swap put back.
	Restored int64 `json:"restored,omitempty"`
}

// next starts the entry that follows e, with what the journal remembers and no work.
func (e *entry) next(p phase) entry {
	const abandonedKept = 100
	abandoned := slices.DeleteFunc(slices.Clone(e.Abandoned), func(id string) bool {
		begun, dated := timeOf(id)
		return dated && time.Since(begun) > defaultRetention // No run stalls for so long.
	})
	return entry{
		Phase:     p,
		Abandoned: abandoned[:min(len(abandoned), abandonedKept)],
		Kept:      slices.Clone(e.Kept),
		Last:      e.Last,
	}
}

// continued is next with the same work.
func (e *entry) continued(p phase) entry {
	next := e.next(p)
	next.work = e.work
	return next
}

// blank reports whether the entry says no more than an empty file does.
func (e *entry) blank() bool { return e.Phase == idle && len(e.Kept) == 0 && len(e.Abandoned) == 0 }

// replaces reports whether some inputs are to go.
func (e *entry) replaces() bool {
	return slices.ContainsFunc(e.Swaps, func(w swap) bool { return w.Cancelled == "" && len(w.Inputs) > 0 })
}

// doomed returns the files whose rows are also in others, while the entry is open.
func (e *entry) doomed() map[string]bool {
	files := map[string]bool{}
	for _, w := range e.Swaps {
		if e.Phase == deleting && w.Cancelled == "" {
			for _, in := range w.Inputs {
				files[path.Join(w.Dir, in.Name)] = true
			}
			continue
		}
		for _, out := range w.Outputs {
			files[path.Join(w.Dir, out.Name)] = true
		}
	}
	for _, r := range e.Restores {
		for _, file := range r.Files {
			files[path.Join(r.Dir, file.Name)] = true
			files[path.Join(r.Dir, tagged(file.Name, e.ID))] = true
		}
	}
	return files
}

// fail cancels a swap whose inputs we cannot remove.
func (w *swap) fail(err error) {
	w.failure = fmt.Errorf("%s stayed uncompacted, because some cannot be removed: %w",
		units.Plural(len(w.Inputs), "file"), err)
	w.Cancelled = w.failure.Error()
}

// valid keeps a damaged journal from reaching outside the folder.
func (e *entry) valid() bool {
	return e.Version >= 1 &&
		slices.Contains([]phase{idle, publishing, deleting, restoring}, e.Phase) &&
		(e.ID == "" || isName(e.ID)) &&
		(e.Author == "" || isName(e.Author)) &&
		(e.Record == "" || isAside(e.Record)) &&
		!slices.ContainsFunc(e.Swaps, func(w swap) bool { return !w.valid() }) &&
		!slices.ContainsFunc(e.Restores, func(r restore) bool { return !r.valid() }) &&
		!slices.ContainsFunc(e.Spare, func(file string) bool { return !isAside(file) }) &&
		!slices.ContainsFunc(e.Kept, func(k kept) bool { return !isAside(k.Record) })
}

// valid keeps a damaged journal, record or plan from reaching outside the folder.
func (w *swap) valid() bool {
	return fs.ValidPath(w.Dir) &&
		(w.Aside == "" || isAside(w.Aside)) &&
		!slices.ContainsFunc(w.Inputs, func(in input) bool { return !isName(in.Name) }) &&
		!slices.ContainsFunc(w.Outputs, func(out output) bool {
			return !isName(out.Name) || !inside(stageDir, out.Staged)
		})
}

func isName(name string) bool { return fs.ValidPath(name) && name != "." && path.Base(name) == name }

func inside(dir, file string) bool { return fs.ValidPath(file) && strings.HasPrefix(file, dir+"/") }
