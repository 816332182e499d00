package ingest

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/ingest/ledger"
)

// rivalPlan is what becomes of the data files of another ingest, whose commit took the place of a lost one.
// They are removed only if all their rows are in the table anyway, or can be loaded again.
type rivalPlan struct {
	keep bool
	// entries bring the kept files' sources into the ledger.
	entries []ledger.Entry
	// mayDouble says that other files of the table may have some of the same rows.
	mayDouble bool
}

// planRival is told the entries that the mend drops from the ledger.
func (r *run) planRival(
	ctx context.Context, l *ledger.Ledger, location string, rival int64, forgotten map[ledger.Key]ledger.Entry,
) (plan rivalPlan, err error) {
	loads, err := loadsOf(ctx, l, rival)
	if errors.Is(err, failure.ErrConflict) {
		return rivalPlan{keep: true, mayDouble: true}, nil // Its ledger was pruned, so its sources are unknown.
	}
	if err != nil {
		return plan, err
	}
	source, err := r.list(ctx, location)
	if err != nil {
		return plan, err
	}
	listed := make(map[ledger.Key]*file, len(source.files))
	for _, f := range source.files {
		listed[f.key] = f
	}
	keys := make([]ledger.Key, len(loads))
	for i := range loads {
		keys[i] = loads[i].after.Key
	}
	current, err := l.Lookup(ctx, keys)
	if err != nil {
		return plan, err
	}
	for i, load := range loads {
		_, isForgotten := forgotten[load.after.Key]
		if isForgotten || current[i] == load.before {
			plan.entries = append(plan.entries, load.after)
		} else {
			plan.mayDouble = true
		}
		isInTable := !isForgotten && contentOf(current[i]) == contentOf(load.after)
		if isInTable || plan.keep {
			continue
		}
		there, err := r.stillHolds(ctx, listed[load.after.Key], load.after)
		if err != nil {
			return plan, err
		}
		plan.keep = !there
	}
	if !plan.keep {
		return rivalPlan{}, nil
	}
	return plan, nil
}

// stillHolds reports whether a file, which may be nil, has the bytes that were loaded from it.
func (r *run) stillHolds(ctx context.Context, f *file, entry ledger.Entry) (bool, error) {
	if f == nil {
		return false, nil
	}
	intact, err := f.startsAs(ctx, r.Source.Store, entry)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return intact, err
}

// loadsOf returns what the commit of a sequence did to the entries of the files that it took rows from.
func loadsOf(ctx context.Context, l *ledger.Ledger, sequence int64) ([]change, error) {
	after, previous, err := l.At(ctx, sequence)
	if err != nil {
		return nil, err
	}
	before, _, err := l.At(ctx, previous)
	if err != nil {
		return nil, err
	}
	// A log that was loaded in parts has no Batch.
	entries, err := after.Select(ctx, func(e *ledger.Entry) bool {
		return e.Taken > 0 && (e.Batch == sequence || e.Batch == 0)
	})
	if err != nil {
		return nil, err
	}
	keys := make([]ledger.Key, len(entries))
	for i := range entries {
		keys[i] = entries[i].Key
	}
	priors, err := before.Lookup(ctx, keys)
	if err != nil {
		return nil, err
	}
	changes := make([]change, len(entries))
	for i := range entries {
		changes[i] = change{before: priors[i], after: entries[i]}
	}
	return slices.DeleteFunc(changes, func(c change) bool {
		return c.after.Batch == 0 && contentOf(c.after) == contentOf(c.before)
	}), nil
}
