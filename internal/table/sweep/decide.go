package sweep

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// folder is what holds for all the files in one folder below the root.
type folder struct {
	// places are those of the table's that cover it.
	places []*table.Place
	hidden bool
	// neighbour says why it is another table's, if it is.
	neighbour string
}

// verdict is what becomes of a file.
type verdict uint8

const (
	// ignore is for files that are needed, young or hidden, of which nothing need be said.
	ignore verdict = iota
	remove
	// spare comes with a reason.
	spare
	unknown
)

// Unknown returns the old files that nothing explains so far.
func (s *Sweep) Unknown() (entries []store.Entry) {
	s.findNeighbours()
	for i := range s.files {
		if f := &s.files[i]; f.state == untracked {
			if v, _ := s.judge(f); v == unknown {
				entries = append(entries, f.Entry)
			}
		}
	}
	return entries
}

// ErrMissing is in the refusal for a table that lacks one of its files.
var ErrMissing = errors.New("is not there")

// Decide adds to a plan the files that may go, and says what stays.
func (s *Sweep) Decide(plan *table.VacuumPlan) error {
	if len(s.missing) > 0 && !s.Cutoff.IsZero() {
		first := slices.Min(slices.Collect(maps.Keys(s.missing)))
		return failure.Refusef("nothing was deleted from %s, because it refers to %s, which %w; "+
			"restore the file, or the table to a version without it", s.Table, first, ErrMissing)
	}
	s.findNeighbours()
	for _, files := range [][]file{s.files, s.outside} {
		for i := range files {
			f := &files[i]
			v, reason := s.judge(f)
			switch {
			case v == remove || v == unknown && s.UnknownFiles:
				s.choose(f, plan)
			case v == unknown:
				plan.Unknown.Add(f.Entry)
			case v == spare:
				s.spared.add(reason, f.Entry)
			}
		}
	}
	for _, entries := range [][]store.Entry{plan.Data, plan.Log} {
		slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	plan.Notes = append(plan.Notes, s.spared.notes()...)
	return nil
}

func (s *Sweep) choose(f *file, plan *table.VacuumPlan) {
	s.chosen = append(s.chosen, f)
	entry := f.Entry
	if f.state == expired {
		entry = store.Entry{Path: f.Path, Size: f.Size}
	}
	if f.metadata {
		plan.Log = append(plan.Log, entry)
	} else {
		plan.Data = append(plan.Data, entry)
	}
}

// Confirm fails if a file that Decide chose has been kept since.
func (s *Sweep) Confirm() error {
	for _, f := range s.chosen {
		if f.state == kept || s.aliases.holder(f.Path, "") != "" {
			return failure.Conflictf("%s: another writer has put %s to use; nothing was deleted, so run again",
				s.Table, f.Path)
		}
	}
	return nil
}

// judge answers whether a file may be deleted.
func (s *Sweep) judge(f *file) (_ verdict, reason string) {
	young := f.state != expired && !f.Modified.Before(s.Cutoff)
	if f.state == kept || young {
		return ignore, ""
	}
	if f.name == "" {
		return s.judgeOutside(f)
	}
	dir, name := splitName(f.name)
	in := s.folder(dir)
	hidden := in.hidden || isHidden(name) && !isDraft(name)
	if hidden && f.state != expired || !s.inScope(f) {
		return ignore, ""
	}
	reason = cmp.Or(in.neighbour, s.aliasReason(f))
	if reason != "" {
		return spare, reason
	}
	switch {
	case f.state == removed || f.state == expired:
		return remove, ""
	case s.shared != "":
		return spare, s.shared
	case f.state == anonymous:
		return spare, "metadata that does not carry the table's identity may be another table's"
	}
	for _, place := range in.places {
		if !f.Link && (isDraft(name) || place.Names != nil && place.Names(name)) {
			f.metadata = place.Metadata
			return remove, ""
		}
	}
	return unknown, ""
}

// judgeOutside is for an expired file in one of the table's places beyond the root.
func (s *Sweep) judgeOutside(f *file) (_ verdict, reason string) {
	reason = s.aliasReason(f)
	if reason != "" {
		return spare, reason
	}
	return remove, ""
}

func (s *Sweep) aliasReason(f *file) string {
	if holder := s.aliases.holder(f.Path, ""); holder != "" {
		return holder + " may lead to the same file"
	}
	return ""
}

func (s *Sweep) inScope(f *file) bool {
	if s.Within == "" {
		return true
	}
	_, inside := cutFolder(store.Join(s.root, f.name), store.Canonical(s.Within))
	return inside
}

// folder describes a folder by its path below the root, which is "" for the root itself.
func (s *Sweep) folder(dir string) *folder {
	if known := s.folders[dir]; known != nil {
		return known
	}
	f := &folder{places: s.placesOf(s.root)}
	if dir != "" {
		above, name := splitName(dir)
		f.places = s.placesOf(store.Join(s.root, dir))
		f.hidden = len(f.places) == 0 && (isHidden(name) || s.folder(above).hidden)
		f.neighbour = cmp.Or(s.neighbours[dir], s.folder(above).neighbour)
	}
	s.folders[dir] = f
	return f
}

func (s *Sweep) placesOf(dir string) (places []*table.Place) {
	for i := range s.Places {
		if s.Places[i].Covers(dir) {
			places = append(places, &s.Places[i])
		}
	}
	return places
}

// splitName cuts a path below the root into its folder and its name.
func splitName(relative string) (dir, name string) {
	slash := strings.LastIndexByte(relative, '/')
	return relative[:max(0, slash)], relative[slash+1:]
}
