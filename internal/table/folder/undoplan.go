package folder

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// undoPlan is the net effect of taking back a run. A file that the run both wrote and merged again is in neither side.
type undoPlan struct {
	id, run  string
	restores []restore
	spare    []string
	// latest gives, by path, the time after which an output must not have been written.
	latest map[string]int64
	// shared holds the paths that a stalled run may yet delete.
	shared  map[string]bool
	outcome table.UndoOutcome
}

func (t *Table) planUndo(ctx context.Context, head *entry, run string) (*undoPlan, error) {
	j := t.target()
	u := &undoPlan{id: newID(), run: run, latest: map[string]int64{}, shared: map[string]bool{}}
	byDir := map[string]*restore{}
	for _, k := range head.Kept {
		if k.Run != run {
			continue
		}
		r, err := j.readRecord(ctx, k)
		if err != nil {
			return nil, err
		}
		changed := u.add(byDir, k, r)
		if changed != "" {
			return nil, t.cannotUndo("its output %s was changed before it was merged again", changed)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		u.restores = append(u.restores, *byDir[dir])
	}
	seen, err := t.checkUndo(ctx, u)
	if err != nil {
		return nil, err
	}
	s, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.Permit(ctx, table.Compact); err != nil {
		return nil, err
	}
	for _, w := range removals(u.restores) {
		for _, file := range j.outputPaths(&w) {
			if t.linked[file] {
				return nil, t.cannotUndo("a symbolic link points to its output %s", file)
			}
		}
	}
	u.chooseNames(seen)
	return u, nil
}

// add takes in the swaps of a record. Earlier records come first.
// It returns an earlier output that somebody changed before this record's swap merged it again, if there is one.
func (u *undoPlan) add(byDir map[string]*restore, k kept, r *record) (changed string) {
	u.outcome.Undone = append(u.outcome.Undone, k.ID)
	u.spare = append(u.spare, k.Record)
	for i, w := range r.Swaps {
		if slices.Contains(k.Dropped, i) {
			continue
		}
		if byDir[w.Dir] == nil {
			byDir[w.Dir] = &restore{Dir: w.Dir}
		}
		net := byDir[w.Dir]
		u.spare = append(u.spare, w.asidePaths()...)
		for _, file := range rollBack(&w).Files {
			name := path.Join(w.Dir, file.Name)
			own := -1
			if _, published := u.latest[name]; published {
				own = slices.IndexFunc(net.Outputs, func(out output) bool { return out.Name == file.Name })
			}
			if own >= 0 && !u.unchanged(w.Dir, net.Outputs[own], file.input) {
				return name
			}
			if own >= 0 {
				net.Outputs = slices.Delete(net.Outputs, own, own+1)
				continue
			}
			net.Files = append(net.Files, file)
			u.shared[name] = u.shared[name] || k.Shared
		}
		for _, out := range w.Outputs {
			name := path.Join(w.Dir, out.Name)
			u.latest[name] = max(r.Published[name], k.Restored)
			net.Outputs = append(net.Outputs, out)
		}
	}
	return ""
}

// unchanged reports whether a file is still the output that was published under its name.
func (u *undoPlan) unchanged(dir string, out output, file input) bool {
	return file.Size == out.Size && file.Modified <= u.latest[path.Join(dir, out.Name)]
}

// checkUndo refuses unless every output is as it was written, and every input is still set aside.
func (t *Table) checkUndo(ctx context.Context, u *undoPlan) (contents, error) {
	j := t.target()
	dirs := map[string]bool{}
	for _, r := range u.restores {
		dirs[r.Dir] = true
		for _, file := range r.Files {
			dirs[path.Dir(file.Aside)] = true
		}
	}
	seen, err := j.contentsOf(ctx, slices.Collect(maps.Keys(dirs)))
	if err != nil {
		return nil, err
	}
	for _, r := range u.restores {
		for _, out := range r.Outputs {
			file, found := seen[r.Dir][out.Name]
			if !found || !u.unchanged(r.Dir, out, file) {
				return nil, t.cannotUndo("its output %s has been changed or removed", path.Join(r.Dir, out.Name))
			}
		}
		for _, file := range r.Files {
			aside, found := seen[path.Dir(file.Aside)][path.Base(file.Aside)]
			if !found || aside.Size != file.Size {
				return nil, t.cannotUndo("its input %s, set aside as %s, was vacuumed or changed",
					path.Join(r.Dir, file.Name), j.locate(file.Aside))
			}
		}
	}
	return seen, nil
}

func (t *Table) cannotUndo(format string, args ...any) error {
	return failure.Refusef("%s: the compaction cannot be undone, because %s", t.root, fmt.Sprintf(format, args...))
}

// chooseNames gives each file its old name if that is free and safe, and counts the files.
func (u *undoPlan) chooseNames(seen contents) {
	renamed := 0
	for _, r := range u.restores {
		taken := seen[r.Dir]
		for i := range r.Files {
			file := &r.Files[i]
			if _, found := taken[file.Name]; found || u.shared[path.Join(r.Dir, file.Name)] {
				file.Name = tagged(file.Name, newID())
				renamed++
			}
			taken[file.Name] = file.input
			u.outcome.FilesRestored++
			u.outcome.BytesRestored += file.Size
		}
		for _, out := range r.Outputs {
			u.outcome.FilesRemoved++
			u.outcome.BytesRemoved += out.Size
		}
	}
	if renamed > 0 {
		u.outcome.Notes = append(u.outcome.Notes, fmt.Sprintf("the name of %s gets a suffix, because another "+
			"file has taken it or an interrupted run could still delete it", units.Plural(renamed, "restored file")))
	}
}
