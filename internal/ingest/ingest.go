// Package ingest loads landing files into a table exactly once, as right-sized files.
//
// A round lists the source, asks the table's ledger which files are new, and
// loads them in batches. Each batch commits its rows and its ledger entries in
// one step, so the table alone says what was loaded.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

const (
	// maxRounds bounds how often a run starts again because another writer won.
	maxRounds   = 20
	maxWarnings = 20
)

type run struct {
	Options
	table      table.Logged
	result     *Result
	largeReads largeReads
	// info is nil while the table does not exist.
	info *table.Info
	// sequence is that of the ledger from which the round's files have their prior entries.
	sequence int64
	// newest is the last sequence that the round has read or committed. If the table later shows a lower one,
	// another writer has overwritten a commit.
	newest int64
	// changes are what moved files do to the ledger, until the round's first commit.
	changes map[ledger.Key]change
	// goneHashes are, in order, those of a bucket's loaded files that are gone, and had the size of a new one.
	goneHashes []uint64
}

func newRun(t table.Logged, options Options) *run {
	return &run{
		Options:    options,
		table:      t,
		result:     &Result{Table: t.Name(), DryRun: options.DryRun},
		largeReads: newLargeReads(options.Memory),
	}
}

// Run loads what the source has now. The result is nil after an error, unless something was committed.
func Run(ctx context.Context, t table.Logged, options Options) (*Result, error) {
	r := newRun(t, options)
	return r.end(r.catchUp(ctx, 0))
}

func (r *run) end(err error) (*Result, error) {
	if err == nil {
		return r.result, nil
	}
	if r.result.Commits == 0 {
		return nil, err
	}
	return r.result, failure.Partialf("after %s: %w", units.Plural(r.result.Commits, "commit"), err)
}

// catchUp loads the new files, if they come to at least so many bytes.
func (r *run) catchUp(ctx context.Context, least int64) (err error) {
	for range maxRounds {
		err = r.round(ctx, least)
		if !errors.Is(err, failure.ErrConflict) {
			break
		}
	}
	return err
}

func (r *run) round(ctx context.Context, least int64) error {
	// The ledger is read before the source is listed, so it never knows a newer state of a file.
	l, location, err := r.readMendedTable(ctx)
	if err != nil {
		return err
	}
	source, err := r.list(ctx, location)
	if err != nil {
		return err
	}
	files, err := r.unloaded(ctx, l, source.files)
	if err != nil || totalSize(files) < least {
		return err
	}
	if err := r.markUnsettled(ctx, files); err != nil {
		return err
	}
	if err := r.followMoves(ctx, l, source, files); err != nil {
		return err
	}
	files, err = r.judgeChanges(ctx, files)
	if err != nil {
		return err
	}
	files = r.adoptEntries(source, files)
	r.result.Waiting = nil
	for len(files) > 0 {
		batch := files
		if !r.DryRun {
			batch = takeBatch(files, r.BatchSize)
		}
		creating := r.info == nil
		if err := r.ingestBatch(ctx, batch, files); err != nil {
			return err
		}
		r.remarkOn(batch, creating)
		files = files[len(batch):]
	}
	return nil
}

// remarkOn adds to the result what reading has shown of a batch's files.
func (r *run) remarkOn(files []*file, created bool) {
	r.explainUnfinished(files)
	r.warnOfTwins(files)
	for _, f := range files {
		if f.moved && !f.waiting {
			r.result.FilesMoved++
		}
		if created && f.envelope != "" {
			r.warn("each JSON object became one row; " + envelopeHint(f.envelope) + " for a new table")
			created = false
		}
	}
}

// readTable reads the table's newest state, and returns its ledger and its location without links.
func (r *run) readTable(ctx context.Context) (l *ledger.Ledger, location string, err error) {
	r.info = nil
	l = new(ledger.Ledger)
	location = r.table.Name()
	write, err := r.table.BeginAppend(ctx, table.AppendRequest{})
	if err == nil {
		r.info = write.Info()
		location = write.Info().Location
		l, err = ledger.Open(ctx, r.table, write.Store(), r.info)
		if err == nil {
			err = checkPartitioning(r.info, r.PartitionBy)
		}
	}
	if err != nil && !errors.Is(err, table.ErrSchemaNeeded) {
		return nil, "", err
	}
	r.sequence = l.Sequence
	r.newest = l.Sequence
	location = connect.Resolve(location)
	for _, own := range []string{r.Source.Location, r.Rejects.Location} {
		if strings.HasPrefix(store.Join(own), store.Join(location)) {
			return nil, "", failure.Refusef("%s is within the table %s, where vacuum would delete its files; keep them apart",
				own, location)
		}
	}
	return l, location, nil
}

func (r *run) columns() []schema.Field {
	if r.info == nil {
		return nil
	}
	return r.info.Schema
}

func totalSize(files []*file) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

func (r *run) logf(format string, args ...any) {
	if r.Log != nil {
		r.Log(fmt.Sprintf(format, args...))
	}
}

func (r *run) warn(warning string) {
	if !slices.Contains(r.result.Warnings, warning) && len(r.result.Warnings) < maxWarnings {
		r.result.Warnings = append(r.result.Warnings, warning)
		r.logf("%s", warning)
	}
}
