package folder

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/table"
)

// journalled is a folder with the head of its journal.
type journalled struct {
	*Table
	head *entry
}

// swappedBefore returns those of the folders that have a journal.
func swappedBefore(ctx context.Context, folders []*Table) ([]journalled, error) {
	read := func(ctx context.Context, folder *Table) (journalled, error) {
		head, err := folder.target().head(ctx)
		return journalled{folder, head}, err
	}
	all, err := parallel.Map(ctx, folders, outlyingAtOnce, read)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(f journalled) bool { return f.head.number == 0 }), nil
}

// lastSwapOf returns a zero value if the folder keeps nothing of the run.
func (f journalled) lastSwapOf(run string) kept {
	for _, k := range slices.Backward(f.head.Kept) {
		if k.Run == run {
			return k
		}
	}
	return kept{}
}

// undoInEach takes back one run in every folder that keeps a part of it.
func undoInEach(ctx context.Context, folders []journalled, request table.UndoRequest) (table.UndoOutcome, error) {
	notes, err := settleAll(ctx, folders, request.DryRun)
	if err != nil {
		return table.UndoOutcome{}, err
	}
	run := runAmong(folders, request.Compaction)
	if run == "" && request.Compaction != "" && len(notes) > 0 {
		return table.UndoOutcome{Notes: notes}, nil // The named undo was open, and is now finished.
	}
	if run == "" {
		outcome, err := explainNoUndo(ctx, folders, request)
		outcome.Notes = append(notes, outcome.Notes...)
		return outcome, err
	}
	trial := request
	trial.DryRun = true
	outcome, err := undoRun(ctx, folders, run, trial)
	if err != nil || request.DryRun {
		return outcome, err
	}
	if request.Compaction == "" {
		if err := forgetEarlierRuns(ctx, folders, run); err != nil {
			return table.UndoOutcome{}, err
		}
	}
	outcome, err = undoRun(ctx, folders, run, request)
	outcome.Notes = append(notes, outcome.Notes...)
	return outcome, err
}

// settleAll finishes the open swaps and undos, and renews the heads.
func settleAll(ctx context.Context, folders []journalled, dryRun bool) (notes []string, _ error) {
	for i, f := range folders {
		if dryRun && f.head.Phase != idle {
			return nil, f.unsettled()
		}
		head, settled, err := f.settleFrom(ctx, f.head)
		if err != nil {
			return nil, err
		}
		folders[i].head = head
		notes = append(notes, settled...)
	}
	return notes, nil
}

// runAmong returns the run of the named swap or, without a name, the newest of the folders' last runs. It may be "".
func runAmong(folders []journalled, named string) (run string) {
	var newest time.Time
	for _, f := range folders {
		last := f.lastSwapOf(f.head.Last)
		if named != "" {
			run = cmp.Or(run, keptRun(f.head, named))
		} else if last.Time.After(newest) {
			newest = last.Time
			run = last.Run
		}
	}
	return run
}

// explainNoUndo lets the folders say why there is nothing to take back. That it is done already comes first.
func explainNoUndo(ctx context.Context, folders []journalled, request table.UndoRequest) (table.UndoOutcome, error) {
	request.DryRun = true
	var refusal error
	for _, f := range folders {
		outcome, err := f.undo(ctx, request)
		if err == nil {
			return table.UndoOutcome{Notes: outcome.Notes}, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return table.UndoOutcome{}, refusal
}

// forgetEarlierRuns keeps a repeated undo from going further back in the folders that the run left alone.
// It comes first, so that an interrupted undo still finds the rest of its run to be the last.
func forgetEarlierRuns(ctx context.Context, folders []journalled, run string) error {
	return parallel.ForEach(ctx, len(folders), outlyingAtOnce, func(ctx context.Context, i int) error {
		f := folders[i]
		if f.head.Last == run || f.lastSwapOf(f.head.Last).ID == "" {
			return nil
		}
		next := f.head.next(idle)
		next.Last = ""
		head, err := f.target().advance(ctx, f.head, next)
		if err == nil && !head.mine {
			return f.target().raced()
		}
		return err
	})
}

func undoRun(
	ctx context.Context, folders []journalled, run string, request table.UndoRequest,
) (table.UndoOutcome, error) {
	var total table.UndoOutcome
	for _, f := range folders {
		request.Compaction = f.lastSwapOf(run).ID
		if request.Compaction == "" {
			continue
		}
		outcome, err := f.undo(ctx, request)
		if err != nil {
			return table.UndoOutcome{}, err
		}
		total.Undone = append(total.Undone, outcome.Undone...)
		total.FilesRestored += outcome.FilesRestored
		total.BytesRestored += outcome.BytesRestored
		total.FilesRemoved += outcome.FilesRemoved
		total.BytesRemoved += outcome.BytesRemoved
		total.Notes = append(total.Notes, outcome.Notes...)
	}
	return total, nil
}
