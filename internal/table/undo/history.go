// Package undo holds what the formats with a log share in taking back a
// compaction: finding its commits, and copying files that cannot return under their own names.
package undo

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// maxPause is the longest time between two commits of a run that did not record its id.
const maxPause = 10 * time.Minute

// Commit is one entry of a table's history.
type Commit struct {
	// Parent is empty for the table's first commit.
	Version, Parent string
	Time            time.Time
	// Compaction is set if Desilt compacted files in this commit.
	Compaction bool
	// Details are what Desilt recorded, and nil for other writers.
	Details map[string]string
	// Settings is equal for all commits of one run.
	Settings string
}

// History is a table's commits, as far back as they are kept.
type History struct {
	Table string
	// Commits yields the newest first.
	Commits iter.Seq2[Commit, error]
	// Builds reports whether a compaction's commit replaced a file that one of the other commits wrote.
	Builds func(compaction string, others []string) (bool, error)
}

// Refusef returns the refusal to undo a compaction of the named table.
func Refusef(name, format string, args ...any) error {
	return failure.Refusef("cannot %s %s: %s", table.Undo, name, fmt.Sprintf(format, args...))
}

// Find returns the commits to take back, oldest first, in Undone. They belong to the compaction that
// committed the version wanted, or to the last one. If there are none, a note says why.
func (h History) Find(wanted string) (table.UndoOutcome, error) {
	next, stop := iter.Pull2(h.Commits)
	defer stop()
	r := &reader{History: h, next: next, undoneBy: map[string]string{}, grouped: map[string]bool{}}
	for position := 0; ; {
		last, found, err := r.nextCompaction(position)
		if err != nil {
			return table.UndoOutcome{}, err
		}
		if !found {
			return r.notFound(wanted)
		}
		position = last + 1
		commit := r.commits[last]
		if r.grouped[commit.Version] {
			continue
		}
		versions, whole, err := r.run(last)
		if err != nil {
			return table.UndoOutcome{}, err
		}
		if wanted == "" || slices.Contains(versions, wanted) {
			return r.choose(versions, whole, position)
		}
	}
}

// reader goes back through a history no further than it must.
type reader struct {
	History
	next    func() (Commit, error, bool)
	commits []Commit
	// undoneBy gives the version that took a version back.
	undoneBy map[string]string
	// grouped holds the versions whose run is known.
	grouped map[string]bool
}

// reach reads up to a position, and reports whether the history goes that far.
func (r *reader) reach(position int) (bool, error) {
	for position >= len(r.commits) {
		commit, err, more := r.next()
		if err != nil || !more {
			return false, err
		}
		r.commits = append(r.commits, commit)
		// An undo that was itself taken back has undone nothing.
		if Marked(commit.Details) && r.undoneBy[commit.Version] == "" {
			for _, version := range TakenBack(commit.Details) {
				r.undoneBy[version] = commit.Version
			}
		}
	}
	return true, nil
}

func (r *reader) nextCompaction(position int) (int, bool, error) {
	for ; ; position++ {
		found, err := r.reach(position)
		if !found || r.commits[position].Compaction {
			return position, found, err
		}
	}
}

// run returns the versions of the run that ends at a position, newest first,
// and whether the history goes back to the start of the run.
func (r *reader) run(last int) (versions []string, whole bool, err error) {
	if r.commits[last].Details[runKey] == "" {
		versions, err = r.unmarkedRun(last)
		whole = true
	} else {
		versions, whole, err = r.markedRun(last)
	}
	for _, version := range versions {
		r.grouped[version] = true
	}
	return versions, whole, err
}

func (r *reader) markedRun(last int) (versions []string, whole bool, err error) {
	marks := r.commits[last].Details
	for position := last; ; position++ {
		found, err := r.reach(position)
		if !found {
			return versions, false, err
		}
		commit := r.commits[position]
		if commit.Compaction && commit.Details[runKey] == marks[runKey] {
			versions = append(versions, commit.Version)
		}
		if commit.Parent == marks[startKey] || commit.Parent == "" {
			return versions, true, nil
		}
	}
}

// unmarkedRun is for the commits of releases that recorded no run. Neighbours count as one run if they
// are alike and close in time, unless the later one took files that were written after the earlier one.
func (r *reader) unmarkedRun(last int) ([]string, error) {
	later := r.commits[last]
	versions := []string{later.Version}
	var between []string
	for position := last + 1; ; position++ {
		found, err := r.reach(position)
		if !found {
			return versions, err
		}
		commit := r.commits[position]
		if later.Time.Sub(commit.Time) > maxPause || Marked(commit.Details) {
			return versions, nil
		}
		if !commit.Compaction {
			between = append(between, commit.Version)
			continue
		}
		if commit.Details[runKey] != "" || commit.Settings != later.Settings {
			return versions, nil
		}
		builds, err := r.Builds(later.Version, between)
		if builds || err != nil {
			return versions, err
		}
		versions = append(versions, commit.Version)
		later = commit
		between = nil
	}
}

// choose leaves out the versions that are already undone. Earlier compactions lie from position on.
func (r *reader) choose(versions []string, whole bool, position int) (table.UndoOutcome, error) {
	var outcome table.UndoOutcome
	for _, version := range slices.Backward(versions) {
		if r.undoneBy[version] == "" {
			outcome.Undone = append(outcome.Undone, version)
		}
	}
	if len(outcome.Undone) > 0 && !whole {
		return table.UndoOutcome{}, Refusef(r.Table, "the history before version %s has expired or was vacuumed",
			outcome.Undone[0])
	}
	if len(outcome.Undone) > 0 {
		return outcome, nil
	}
	note := fmt.Sprintf("the compaction of version %s is already undone, by version %s",
		versions[0], r.undoneBy[versions[0]])
	for {
		earlier, found, err := r.nextCompaction(position)
		if !found {
			return table.UndoOutcome{Notes: []string{note}}, err
		}
		version := r.commits[earlier].Version
		if r.undoneBy[version] == "" {
			note += "; to undo the one before it, add --compaction " + version
			return table.UndoOutcome{Notes: []string{note}}, nil
		}
		position = earlier + 1
	}
}

func (r *reader) notFound(wanted string) (table.UndoOutcome, error) {
	if wanted != "" {
		return table.UndoOutcome{}, failure.Usagef(
			"the history of %s has no compaction by Desilt at version %s; DESCRIBE HISTORY lists the versions",
			r.Table, wanted)
	}
	if len(r.commits) > 0 && r.commits[len(r.commits)-1].Parent != "" {
		return table.UndoOutcome{}, Refusef(r.Table,
			"there is none by Desilt since version %s, and the history before that has expired or was vacuumed",
			r.commits[len(r.commits)-1].Version)
	}
	return table.UndoOutcome{Notes: []string{"the table's history has no compaction by Desilt"}}, nil
}
