// Package vacuum deletes what a table's format says that no reader needs.
package vacuum

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// The store deletes each chunk in parallel. Log chunks are small, so that the oldest go first.
const (
	dataChunk = 10_000
	logChunk  = 250
)

// Result counts what was deleted, expired metadata included.
type Result struct {
	FilesDeleted int64 `json:"files_deleted"`
	BytesDeleted int64 `json:"bytes_deleted"`
	// LogFilesDeleted is the part of FilesDeleted that was metadata.
	LogFilesDeleted int64 `json:"log_files_deleted"`
	// FilesFailed counts the files that could not be deleted.
	FilesFailed int64 `json:"files_failed"`
	// SnapshotsExpired counts the snapshots that were dropped from the table.
	SnapshotsExpired int `json:"snapshots_expired,omitempty"`
}

// Preview returns what Execute gives if every delete succeeds.
func Preview(plan *table.VacuumPlan) Result {
	result := Result{
		FilesDeleted:     int64(len(plan.Data) + len(plan.Log)),
		LogFilesDeleted:  int64(len(plan.Log)),
		SnapshotsExpired: plan.Snapshots,
	}
	for _, entries := range [][]store.Entry{plan.Data, plan.Log} {
		for _, entry := range entries {
			result.BytesDeleted += entry.Size
		}
	}
	return result
}

// Execute carries out a plan. Progress may be nil.
func Execute(
	ctx context.Context, t table.Table, plan *table.VacuumPlan, progress func(done, total int64),
) (Result, error) {
	if plan.Prepare != nil {
		if err := plan.Prepare(ctx); err != nil {
			return Result{}, err
		}
	}
	d := deleter{store: t.Store(), progress: progress, total: int64(len(plan.Data) + len(plan.Log))}
	d.SnapshotsExpired = plan.Snapshots
	for chunk := range slices.Chunk(plan.Data, dataChunk) {
		d.delete(ctx, chunk)
	}
	dataFiles := d.FilesDeleted
	for chunk := range slices.Chunk(plan.Log, logChunk) {
		if d.firstError == nil {
			d.delete(ctx, chunk)
		}
	}
	d.LogFilesDeleted = d.FilesDeleted - dataFiles
	if d.firstError == nil {
		if plan.Finish != nil {
			plan.Finish(ctx)
		}
		return d.Result, nil
	}
	err := fmt.Errorf("%s: %s of %s not deleted; it is safe to run again: %w",
		t.Name(), units.FormatCount(d.total-d.FilesDeleted), units.Plural(d.total, "file"), d.firstError)
	if d.FilesDeleted > 0 || d.SnapshotsExpired > 0 {
		err = failure.Partialf("%w", err)
	}
	return d.Result, err
}

type deleter struct {
	Result
	store      store.Store
	progress   func(done, total int64)
	total      int64
	firstError error
}

func (d *deleter) delete(ctx context.Context, entries []store.Entry) {
	if ctx.Err() != nil {
		d.firstError = ctx.Err()
		return
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	remaining := d.store.Delete(ctx, paths)
	for _, entry := range entries {
		if remaining[entry.Path] == nil {
			d.FilesDeleted++
			d.BytesDeleted += entry.Size
		}
	}
	d.FilesFailed += int64(len(remaining))
	if len(remaining) > 0 && d.firstError == nil {
		path := slices.Min(slices.Collect(maps.Keys(remaining)))
		d.firstError = fmt.Errorf("%s: %w", path, remaining[path])
	}
	if d.progress != nil {
		d.progress(d.FilesDeleted+d.FilesFailed, d.total)
	}
}
