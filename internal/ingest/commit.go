package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/table"
)

// maxCommits bounds how often one batch gives way to other ingests.
const maxCommits = 100

// commit records the batch's files in the ledger and commits that with their
// rows. It returns no version if there was nothing to record. Where another
// ingest has committed other files meanwhile, the rows need not be written again.
func (r *run) commit(ctx context.Context, b *batch) (version string, err error) {
	files := slices.DeleteFunc(slices.Clone(b.files), func(f *file) bool { return f.waiting })
	if len(files) == 0 {
		return "", nil
	}
	tried := int64(-1)
	backoff := retry.NewBackoff(5*time.Millisecond, 100*time.Millisecond)
	for range maxCommits {
		l, openErr := ledger.Open(ctx, r.table, b.write.Store(), b.write.Info())
		switch {
		case openErr != nil:
			err = openErr
		case l.Sequence < r.newest:
			r.warn(overwrote + ", so its files were loaded again")
			return "", errOverwritten
		case l.Sequence == tried:
			return "", err // The conflict was not with an ingest.
		default:
			tried = l.Sequence
			version, err = r.commitOn(ctx, l, b, files)
		}
		if !canCommitAgain(err) {
			break
		}
		backoff.Pause(ctx)
	}
	return version, err
}

var (
	errClaimed     = failure.Conflictf("another ingest has loaded some of the same files; run again")
	errOverwritten = failure.Conflictf("another writer overwrote an earlier commit; run again")
)

// canCommitAgain reports whether a commit lost a race in a way that leaves its data files usable.
func canCommitAgain(err error) bool {
	return errors.Is(err, failure.ErrConflict) &&
		!errors.Is(err, errClaimed) &&
		!errors.Is(err, ledger.ErrOtherTable) &&
		!errors.Is(err, table.ErrOutcomeUnknown)
}

// changesOf returns what committing the files does to the ledger, together with the moves not yet recorded.
func (r *run) changesOf(files []*file) []change {
	changes := make([]change, 0, len(files))
	moves := maps.Clone(r.changes)
	for _, f := range files {
		c := change{before: f.prior, after: f.taken}
		if move, found := moves[f.key]; found {
			c.before = move.before
			delete(moves, f.key)
		}
		changes = append(changes, c)
	}
	return slices.AppendSeq(changes, maps.Values(moves))
}

// checkUnclaimed makes sure that the ledger has the files as it did when the round began.
func (r *run) checkUnclaimed(ctx context.Context, l *ledger.Ledger, changes []change) error {
	if l.Sequence == r.sequence {
		return nil
	}
	keys := make([]ledger.Key, len(changes))
	for i := range changes {
		keys[i] = changes[i].after.Key
	}
	entries, err := l.Lookup(ctx, keys)
	if err == nil && !slices.EqualFunc(entries, changes, func(e ledger.Entry, c change) bool { return e == c.before }) {
		return errClaimed
	}
	return err
}

func (r *run) commitOn(ctx context.Context, l *ledger.Ledger, b *batch, files []*file) (version string, err error) {
	changes := r.changesOf(files)
	if err := r.checkUnclaimed(ctx, l, changes); err != nil {
		return "", err
	}
	entries := make([]ledger.Entry, len(changes))
	for i := range changes {
		entries[i] = changes[i].after
	}
	return r.commitEntries(ctx, l, entries, func(ctx context.Context, marker table.Marker) (table.Outcome, error) {
		return b.write.Commit(ctx, b.written, marker)
	})
}

// commitEntries stores the ledger with these entries, and has commit make it count.
func (r *run) commitEntries(
	ctx context.Context, l *ledger.Ledger, entries []ledger.Entry,
	commit func(context.Context, table.Marker) (table.Outcome, error),
) (version string, err error) {
	draft, err := l.Write(ctx, entries)
	if err != nil {
		return "", err
	}
	// If this commit and those before it are overwritten, the table returns to an older ledger.
	overwritable, canLose := r.table.(table.Overwritable)
	needsOlder := canLose && overwritable.MayBeOverwritten(ledger.Writer, l.Sequence)
	outcome, err := commit(ctx, draft.Marker)
	if err == nil {
		r.newest = draft.Marker.Sequence
		r.changes = nil
		if !needsOlder {
			draft.Prune(ctx)
		}
	} else if !errors.Is(err, table.ErrOutcomeUnknown) {
		draft.Discard(ctx)
	}
	return outcome.Version, err
}
