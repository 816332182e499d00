package ingest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/store"
)

func keysOf(files []*file) []ledger.Key {
	keys := make([]ledger.Key, len(files))
	for i, f := range files {
		keys[i] = f.key
	}
	return keys
}

// unloaded returns, oldest first, the files that the ledger does not have as they are now.
func (r *run) unloaded(ctx context.Context, l *ledger.Ledger, files []*file) ([]*file, error) {
	entries, err := l.Lookup(ctx, keysOf(files))
	if err != nil {
		return nil, err
	}
	for i, f := range files {
		f.prior = entries[i]
	}
	files, err = r.withoutAliases(ctx, l, files)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b *file) int {
		if order := a.Modified.Compare(b.Modified); order != 0 {
			return order
		}
		return strings.Compare(a.name, b.name)
	})
	return files, nil
}

// loaded reports whether the ledger has the file as it is now.
func (f *file) loaded() bool {
	return f.prior.Size == f.Size && f.prior.Modified == f.Modified.UnixNano()
}

// markUnsettled gives the newest files time to show whether they are still
// growing, and marks those that are, or that a writer holds open.
func (r *run) markUnsettled(ctx context.Context, files []*file) error {
	disk, inPlace := r.Source.Store.(store.InPlace)
	if !inPlace || len(files) == 0 {
		return nil
	}
	settledBefore := time.Now().Add(-r.Settle)
	if err := retry.Sleep(ctx, min(r.Settle, files[len(files)-1].Modified.Sub(settledBefore))); err != nil {
		return err
	}
	dir, _ := store.Split(r.Source.Location)
	open := disk.OpenForWriting(dir)
	for _, f := range files {
		f.waiting = open[f.Path] || f.link != nil && open[f.link.path]
		if f.waiting || f.Modified.Before(settledBefore) {
			continue
		}
		now, err := r.Source.Store.Stat(ctx, f.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.waiting = now.Size != f.Size || !now.Modified.Equal(f.Modified)
	}
	return nil
}

// judgeChanges works out what has happened to the files that were loaded before, and returns the files to go on with.
func (r *run) judgeChanges(ctx context.Context, files []*file) ([]*file, error) {
	known := slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return f.waiting || f.touched || f.prior == ledger.Entry{}
	})
	err := parallel.ForEach(ctx, len(known), r.workersFor(known, 0), func(ctx context.Context, i int) error {
		return r.newOpener().judgeChange(ctx, known[i])
	})
	if err != nil {
		return nil, err
	}
	r.result.Changed = nil
	for _, f := range known {
		if f.rewritten && r.Changed != LoadChanged {
			r.result.Changed = append(r.result.Changed, f.Path)
		}
	}
	if changed := r.result.Changed; len(changed) > 0 && r.Changed != SkipChanged {
		return nil, failure.Refusef(
			"%s was rewritten after it was loaded (%s in all), so its rows could be doubled or missed; "+
				"say --changed skip to keep to the old rows, or --changed load to add all the new ones",
			changed[0],
			units.Plural(len(changed), "such file"),
		)
	}
	return slices.DeleteFunc(files, func(f *file) bool { return f.rewritten && r.Changed == SkipChanged }), nil
}

// judgeChange tells a file that was only touched, or has only grown by whole records, from one that was rewritten.
func (o *opener) judgeChange(ctx context.Context, f *file) error {
	intact, err := f.startsAs(ctx, o.store, f.prior)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.waiting = true
		return nil
	case err != nil:
		return err
	case intact && f.Size == f.prior.Size:
		f.touched = true
		f.taken = f.named(f.prior)
		f.taken.Modified = f.Modified.UnixNano()
		return nil
	case !intact || f.prior.Taken == 0:
		f.rewritten = f.prior.Taken > 0
		return nil
	}
	f.from = f.prior.Taken
	err = o.read(ctx, f, func([]record.Token, *record.Fault) error { return errEnough })
	if errors.Is(err, errTorn) {
		f.from = 0
		f.rewritten = true
		return nil
	}
	return unlessContent(err)
}

// takeBatch returns the first files, up to size bytes but at least one.
func takeBatch(files []*file, size int64) []*file {
	for i, f := range files {
		size -= f.Size
		if size < 0 {
			return files[:cmp.Or(i, 1)]
		}
	}
	return files
}
