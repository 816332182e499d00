package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/table"
)

const overwrote = "another writer overwrote a commit of ingest's"

// readMendedTable is readTable, after making good the commits that were overwritten while the ledger went on.
func (r *run) readMendedTable(ctx context.Context) (*ledger.Ledger, string, error) {
	for {
		l, location, err := r.readTable(ctx)
		overwritable, canLose := r.table.(table.Overwritable)
		if err != nil || !canLose || l.Sequence == 0 {
			return l, location, err
		}
		lost, err := overwritable.LostAppend(ctx, ledger.Writer)
		if err != nil || lost == nil {
			return l, location, err
		}
		if r.DryRun {
			r.warn(overwrote + "; a real run first brings back its rows")
			return l, location, nil
		}
		if err := r.mend(ctx, l, location, lost); err != nil {
			return nil, "", err
		}
	}
}

func (r *run) mend(ctx context.Context, l *ledger.Ledger, location string, lost *table.LostAppend) (err error) {
	entries := map[ledger.Key]ledger.Entry{}
	if lost.Remedy == table.WriteAgain {
		forgotten, err := l.Select(ctx, func(e *ledger.Entry) bool { return e.Batch == lost.Sequence })
		if err != nil {
			return err
		}
		for _, entry := range forgotten {
			entries[entry.Key] = ledger.Entry{Key: entry.Key}
		}
	}
	forgotten := len(entries)
	var rival rivalPlan
	if lost.Rival != 0 {
		rival, err = r.planRival(ctx, l, location, lost.Rival, entries)
		if err != nil {
			return err
		}
	}
	commit := lost.Mend
	if rival.keep {
		commit = lost.MendKeepingRival
	}
	for _, entry := range rival.entries {
		entries[entry.Key] = entry
	}
	version, err := r.commitEntries(ctx, l, slices.Collect(maps.Values(entries)), commit)
	if err != nil {
		return err
	}
	r.result.Version = version
	r.result.Commits++
	switch lost.Remedy {
	case table.RestoreFiles:
		r.warn(fmt.Sprintf("%s, so version %s brings back its rows", overwrote, version))
	case table.WriteAgain:
		r.warn(fmt.Sprintf("%s, whose data files are gone or no longer fit the table, so its %s will be loaded again; "+
			"rows are missing if it also read a file that has left the source, or a log that was loaded in parts",
			overwrote, units.Plural(forgotten, "source file")))
	case table.NoRemedy:
		return failure.Refusef("%s, whose rows cannot be brought back without doubling some; compare %s with the "+
			"source, since rows may be missing, and run again to go on", overwrote, r.table.Name())
	}
	if rival.mayDouble {
		return failure.Refusef("%s; that writer was another ingest, whose data files stay because not all their source "+
			"files can be found; check %s for files that both loaded, since rows may be doubled, and run again to go on",
			overwrote, r.table.Name())
	}
	return nil
}
