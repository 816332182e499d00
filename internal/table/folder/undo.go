package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// Undo takes back the swaps of one compaction. Like them, it is not atomic for readers.
func (t *Table) Undo(ctx context.Context, request table.UndoRequest) (table.UndoOutcome, error) {
	if err := t.permitRegisteredChange(); err != nil {
		return table.UndoOutcome{}, err
	}
	options := Options{InPlace: true, Skip: t.options.Skip, Patience: t.options.Patience}
	if registered := t.options.Registered; registered != nil {
		// The partitions are left out, since the compaction may have been of the whole folder.
		options.Registered = &Registered{Name: registered.Name, Registration: registered.Registration}
	}
	inPlace := Open(t.store, t.root, options)
	inPlace.progress = request.Progress
	if len(t.outlying) == 0 {
		return inPlace.undo(ctx, request)
	}
	folders := []*Table{inPlace}
	for _, outlying := range t.outlyingFolders() {
		folder := Open(t.store, outlying.root, Options{InPlace: true, Patience: t.options.Patience})
		folder.progress = request.Progress
		folders = append(folders, folder)
	}
	swapped, err := swappedBefore(ctx, folders)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	if len(swapped) == 0 {
		return inPlace.undo(ctx, request)
	}
	return undoInEach(ctx, swapped, request)
}

func (t *Table) unsettled() error {
	return failure.Refusef("%s has an unfinished swap or undo; without --dry-run, undo finishes it first", t.root)
}

func (t *Table) undo(ctx context.Context, request table.UndoRequest) (table.UndoOutcome, error) {
	j := t.target()
	head, err := j.head(ctx)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	if head.Phase != idle && request.DryRun {
		return table.UndoOutcome{}, t.unsettled()
	}
	resumed := head.Undoes
	if head.Phase == idle && !request.DryRun {
		j.tidy(ctx, head)
	}
	head, notes, err := t.settleFrom(ctx, head)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	if resumed != "" && request.Compaction != "" && keptRun(head, request.Compaction) == "" {
		return table.UndoOutcome{Notes: notes}, nil
	}
	run, err := j.runToUndo(ctx, head, request.Compaction)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	if run == "" {
		return table.UndoOutcome{Notes: append(notes, nothingToUndo(head))}, nil
	}
	u, err := t.planUndo(ctx, head, run)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	u.outcome.Notes = append(notes, u.outcome.Notes...)
	if !request.DryRun || local.OnDisk(t.root) { // Asking a bucket takes a delete request.
		if err := t.mayRemoveOutputs(ctx, u); err != nil {
			return table.UndoOutcome{}, err
		}
	}
	if request.DryRun {
		return u.outcome, nil
	}
	if err := t.carryOut(ctx, head, u); err != nil {
		return table.UndoOutcome{}, err
	}
	u.outcome.Notes = append(u.outcome.Notes, t.notes...)
	return u.outcome, nil
}

// keptRun returns the run of a kept swap, or "".
func keptRun(head *entry, id string) string {
	for _, k := range head.Kept {
		if k.ID == id {
			return k.Run
		}
	}
	return ""
}

// runToUndo returns "" if the folder was never compacted, or its last compaction is undone.
func (j journal) runToUndo(ctx context.Context, head *entry, named string) (string, error) {
	switch {
	case named != "" && keptRun(head, named) == "":
		return "", failure.Usagef("%s keeps no swap named %s; it may have been vacuumed or undone", j.root, named)
	case named != "":
		return keptRun(head, named), nil
	case slices.ContainsFunc(head.Kept, func(k kept) bool { return k.Run == head.Last }):
		return head.Last, nil
	case head.number == 0, head.Last == "" && len(head.Kept) > 0:
		return "", nil
	}
	_, err := j.store.Stat(ctx, j.undoneMark(head.number))
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return "", failure.Refusef("%s: the last compaction cannot be undone, because the files that it replaced are "+
		"not kept: they were vacuumed, the folder was moved without them, "+
		"or it ran with --no-undo, with --out or in an earlier release", j.root)
}

func nothingToUndo(head *entry) string {
	switch {
	case head.number == 0:
		return "Desilt has not compacted this folder"
	case len(head.Kept) == 0:
		return "the last compaction is already undone"
	}
	return "the last compaction is already undone; the one before it is " + head.Kept[len(head.Kept)-1].ID
}

func (t *Table) mayRemoveOutputs(ctx context.Context, u *undoPlan) error {
	j := t.target()
	doomed := map[string][]string{}
	for _, w := range removals(u.restores) {
		doomed[w.Dir] = j.outputPaths(&w)
	}
	for _, err := range j.checkRemovable(ctx, doomed) {
		return fmt.Errorf("%s: nothing was undone, because the new files cannot be removed: %w", t.root, err)
	}
	return nil
}

// carryOut takes the plan through the journal, unless that has moved on from head.
func (t *Table) carryOut(ctx context.Context, head *entry, u *undoPlan) error {
	j := t.target()
	ctx = interrupt.Ignore(ctx)
	// An empty swap holds off the runs on a parent or a subfolder while we check again.
	hold := head.next(publishing)
	hold.ID = u.id
	held, err := j.advance(ctx, head, hold)
	if err != nil {
		return err
	}
	if !held.mine {
		return j.raced()
	}
	err = othersIdle(ctx, t.store, overlapping(j.root, removals(u.restores)))
	if err == nil {
		_, err = t.checkUndo(ctx, u)
	}
	if err != nil {
		_, releaseErr := j.advance(ctx, held, held.next(idle))
		return errors.Join(err, releaseErr)
	}
	decided := held.continued(restoring)
	decided.Undoes = u.run
	decided.Restores = u.restores
	decided.Spare = u.spare
	decided.Kept = slices.DeleteFunc(decided.Kept, func(k kept) bool { return k.Run == u.run })
	if decided.Last == u.run {
		decided.Last = ""
	}
	head, err = j.advance(ctx, held, decided)
	if err == nil && slices.Contains(head.Abandoned, u.id) {
		return j.raced()
	}
	if err == nil {
		_, _, err = t.settleFrom(ctx, head)
	}
	if err != nil {
		return t.unfinished(err)
	}
	return nil
}

func (j journal) raced() error {
	return failure.Conflictf("%s: another run is swapping its files; run again when that is done", j.root)
}
