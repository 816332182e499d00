package folder

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// defaultRetention is how long the inputs of a swap stay aside.
const defaultRetention = 7 * units.Day

// leftover matches, in our own folder, what a run that died leaves: staged files, the
// folder in which Spark writes a task's ORC files, a disk's drafts, and the copy of a parked entry.
var leftover = lazyregexp.New(
	`^stage/[^/]+\.staged$|^stage/[0-9a-f-]{36}/|(^|/)\.desilt-[A-Z2-7]+\.tmp$|^aside/\.[A-Z2-7]+\.entry$`)

// PlanVacuum finds the inputs that were set aside long enough ago, and the leftovers of
// dead runs, here and in subfolders that were compacted by themselves. It takes no other file.
func (t *Table) PlanVacuum(ctx context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	if err := t.permitRegisteredChange(); err != nil {
		return nil, err
	}
	plan := &table.VacuumPlan{Retention: defaultRetention}
	if request.Retain != nil {
		plan.Retention = *request.Retain
	}
	if plan.Retention < defaultRetention && !request.AllowShort {
		return nil, failure.Refusef("%s keeps replaced files for %s, and a retention of %s ends undo sooner and can "+
			"fail a running compaction; to accept that, add --allow-short-retention",
			t.root, units.FormatDuration(defaultRetention), units.FormatDuration(plan.Retention))
	}
	roots, err := t.swappedFolders(ctx)
	if err != nil {
		return nil, err
	}
	// The subfolders of an outlying partition are left out, since they may be another table's.
	for _, folder := range t.outlyingFolders() {
		roots = append(roots, folder.root)
	}
	var sweeps []*sweep
	for _, root := range roots {
		s := &sweep{journal: newJournal(t.store, root), cutoff: request.Now.Add(-plan.Retention)}
		if err := s.addTo(ctx, plan); err != nil {
			return nil, err
		}
		sweeps = append(sweeps, s)
	}
	if len(plan.Data)+len(plan.Log)+len(plan.Notes) == 0 {
		plan.Notes = []string{"in a plain folder, vacuum deletes only what Desilt has set aside or left behind"}
	}
	plan.Prepare = func(ctx context.Context) error {
		for _, s := range sweeps {
			if err := s.forget(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	return plan, nil
}

// swappedFolders returns the root, and the subfolders that were compacted by themselves.
// Those that have since been deleted are known by the files that they set aside.
func (t *Table) swappedFolders(ctx context.Context) ([]string, error) {
	entries, err := t.walk(ctx)
	if err != nil {
		return nil, err
	}
	roots := []string{t.root}
	for _, entry := range entries {
		relative, _ := below(t.root, entry.Path)
		if !strings.Contains(relative, table.OwnFolder) {
			continue
		}
		if match := inSibling.FindStringSubmatch(relative); match != nil {
			roots = append(roots, at(t.root, match[1]+match[2]+match[3]))
		}
		for _, own := range []string{journalDir, stageDir} {
			if dir, _, found := strings.Cut(relative, "/"+own+"/"); found {
				roots = append(roots, at(t.root, dir))
			}
		}
	}
	if aside := siblingOf(t.root).aside; aside != "" {
		mirror := strings.TrimSuffix(aside, "/"+asideDir)
		options := store.ListOptions{Recursive: true, NamesOnly: true, Unwanted: table.OwnFolder}
		err = t.store.List(ctx, mirror, options, func(file store.Entry) error {
			relative, _ := below(mirror, file.Path)
			if dir, _, found := strings.Cut(relative, "/"+asideDir+"/"); found {
				roots = append(roots, at(t.root, dir))
			}
			return nil
		})
	}
	slices.Sort(roots)
	return slices.Compact(roots), ignoreForbidden(err)
}

// sweep is the vacuum of one journal.
type sweep struct {
	journal
	cutoff time.Time
	// expired holds the kept swaps that are due, by ID.
	expired map[string]bool
}

func (s *sweep) addTo(ctx context.Context, plan *table.VacuumPlan) error {
	// An ID is in the journal before it is in any file's name, so one that a later head lacks is dead for good.
	files, err := s.ownFiles(ctx)
	if err != nil {
		return err
	}
	head, err := s.head(ctx)
	if err != nil {
		return err
	}
	if head.Phase != idle {
		plan.Notes = append(plan.Notes, fmt.Sprintf(
			"%s was left alone, because a swap is open there; if no run is alive, compact --in-place finishes it",
			s.root))
		return nil
	}
	due := s.dueSwaps(head, files)
	var strangers []string
	for _, file := range files {
		relative := file.relative
		id, isRecord := parseAsideName(relative)
		switch {
		case id != "" && strings.HasPrefix(relative, "aside/"):
			if due[id] && isRecord {
				plan.Log = append(plan.Log, file.Entry)
			} else if due[id] {
				plan.Data = append(plan.Data, file.Entry)
			}
		case file.Path == s.locate(parkedPath(head.Author)):
		case leftover.MatchString(relative):
			if file.Modified.Before(s.cutoff) {
				plan.Data = append(plan.Data, file.Entry)
			}
		case strings.HasPrefix(relative, "aside/"), strings.HasPrefix(relative, "stage/"):
			strangers = append(strangers, file.Path)
		}
	}
	if len(strangers) > 0 {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%s left alone that Desilt did not write, such as %s",
			units.Plural(len(strangers), "file"), strangers[0]))
	}
	return nil
}

// parseAsideName returns the ID in the name of an input or a record that is set aside, or "".
func parseAsideName(file string) (id string, isRecord bool) {
	match := asideName.FindStringSubmatch(path.Base(file))
	if match == nil {
		return "", false
	}
	return match[1], match[2] == ".record"
}

// ownFile is a file in the folder _desilt, or in the sibling's.
type ownFile struct {
	store.Entry
	// relative is its path below that folder.
	relative string
}

func (s *sweep) ownFiles(ctx context.Context) (files []ownFile, _ error) {
	collect := func(own string) error {
		entries, err := store.ListAll(ctx, s.store, own, store.ListOptions{Recursive: true})
		for _, entry := range entries {
			relative, _ := below(own, entry.Path)
			files = append(files, ownFile{entry, relative})
		}
		return err
	}
	err := collect(at(s.root, table.OwnFolder))
	if err == nil && s.sibling.dir != "" {
		outside, _ := store.Split(s.sibling.aside)
		err = ignoreForbidden(collect(outside))
	}
	return files, err
}

// dueSwaps says, by ID, whose files may go, and notes which of those are kept. An input's own time says nothing.
func (s *sweep) dueSwaps(head *entry, files []ownFile) map[string]bool {
	due := map[string]bool{}
	oldRecords := map[string]bool{}
	for _, file := range files {
		id, isRecord := parseAsideName(file.Path)
		if id == "" {
			continue
		}
		// The store's clock dates the record, and holds if that of the machine that swapped ran ahead.
		if isRecord && file.Modified.Before(s.cutoff) {
			oldRecords[id] = true
		}
		begun, dated := timeOf(id)
		due[id] = oldRecords[id] || dated && begun.Before(s.cutoff)
	}
	// A compaction is undone whole, so it stays whole until its last swap is due.
	young := map[string]bool{}
	for _, k := range head.Kept {
		if !k.Time.Before(s.cutoff) && !oldRecords[k.ID] {
			young[k.Run] = true
		}
	}
	s.expired = map[string]bool{}
	for _, k := range head.Kept {
		due[k.ID] = !young[k.Run]
		if due[k.ID] {
			s.expired[k.ID] = true
		}
	}
	return due
}

// forget takes the expired swaps out of the journal, so that no undo begins while their files go.
func (s *sweep) forget(ctx context.Context) error {
	if len(s.expired) == 0 {
		return nil
	}
	head, err := s.head(ctx)
	for attempt := 0; err == nil; attempt++ {
		if head.Phase != idle || attempt == swapAttempts {
			return s.raced()
		}
		next := head.next(idle)
		next.Kept = slices.DeleteFunc(next.Kept, func(k kept) bool { return s.expired[k.ID] })
		if len(next.Kept) == len(head.Kept) {
			return nil
		}
		head, err = s.advance(ctx, head, next)
	}
	return err
}
