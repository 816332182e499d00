// Package analyze fills in missing file statistics.
package analyze

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

// batchFiles bounds the size of a commit, and the work that a crash loses.
const batchFiles = 20_000

// maxNotes is how many of the files that are left alone are named.
const maxNotes = 50

// Options say how to analyze.
type Options struct {
	DryRun bool
	// Keep, if set, selects among the files that lack statistics. It is called once for each, in turn.
	Keep func(*table.File) bool
	// Progress, if set, is told how many files are done. Calls may overlap.
	Progress func(done, total int64)
}

// Result counts the files that got statistics or, in a dry run, lack them.
type Result struct {
	FilesAnalyzed int64 `json:"files_analyzed"`
	BytesAnalyzed int64 `json:"bytes_analyzed"`
	// FilesChanged counts files that other writers changed meanwhile.
	FilesChanged int64 `json:"files_changed,omitempty"`
	// Version is that of the last commit, or empty if there was none.
	Version string `json:"version,omitempty"`
	// Notes name the files that were left without statistics, and say why.
	Notes []string `json:"notes,omitempty"`
}

// Run computes and commits the statistics that files lack.
func Run(ctx context.Context, t table.Table, options Options) (Result, error) {
	logged, ok := t.(table.Logged)
	if !ok {
		return Result{}, failure.Refusef(
			"the format of %s has no way to add statistics to existing files; compact --full writes files that have them",
			t.Name())
	}
	layout, err := permittedLayout(ctx, t)
	if err != nil {
		return Result{}, err
	}
	files, base, err := logged.MissingStats(ctx)
	if err != nil {
		return Result{}, err
	}
	if options.Keep != nil {
		files = slices.DeleteFunc(files, func(file table.File) bool { return !options.Keep(&file) })
	}
	a := analysis{
		options: options,
		table:   logged,
		base:    base,
		layout:  layout,
		engine:  rewrite.New(rewrite.Options{Store: t.Store()}),
		total:   int64(len(files)),
	}
	for batch := range slices.Chunk(files, batchFiles) {
		err = a.analyzeBatch(ctx, batch)
		if err != nil {
			break
		}
	}
	if err == nil && a.FilesChanged > 0 {
		err = failure.Conflictf("%s: other writers changed %s meanwhile; it is safe to run again",
			t.Name(), units.Plural(a.FilesChanged, "file"))
	}
	if err != nil && a.Version != "" {
		err = failure.Partialf("%s analyzed, but not the rest: %w", units.Plural(a.FilesAnalyzed, "file"), err)
	}
	return a.Result, err
}

func permittedLayout(ctx context.Context, t table.Table) (*table.Layout, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := snapshot.Permit(ctx, table.Analyze); err != nil {
		return nil, err
	}
	return snapshot.Layout(ctx)
}

type analysis struct {
	Result
	options Options
	table   table.Logged
	base    string
	layout  *table.Layout
	engine  *rewrite.Engine
	done    atomic.Int64
	total   int64
}

// analyzeBatch measures files and commits their statistics. A dry run only counts them.
func (a *analysis) analyzeBatch(ctx context.Context, files []table.File) error {
	var outcome table.Outcome
	if !a.options.DryRun {
		measured, stats, err := a.measure(ctx, files)
		if err != nil || len(measured) == 0 {
			return err
		}
		files = measured
		outcome, err = a.table.SetStats(ctx, a.base, files, stats)
		if err != nil {
			return err
		}
	}
	if outcome.Version != "" {
		a.Version = outcome.Version
	}
	for i := range files {
		if _, lost := outcome.Lost[i]; lost {
			a.FilesChanged++
		} else {
			a.FilesAnalyzed++
			a.BytesAnalyzed += files[i].Size
		}
	}
	return nil
}

// measure returns the files whose columns all engines read alike, and their statistics.
func (a *analysis) measure(ctx context.Context, files []table.File) ([]table.File, []table.NewFile, error) {
	stats := make([]table.NewFile, len(files))
	obstacles := make([]error, len(files))
	measureOne := func(ctx context.Context, i int) error {
		var err error
		stats[i], err = a.engine.Stats(ctx, a.layout, files[i])
		obstacles[i] = parquet.Obstacle(err)
		if err != nil && obstacles[i] == nil {
			return err
		}
		if a.options.Progress != nil {
			a.options.Progress(a.done.Add(1), a.total)
		}
		return nil
	}
	if err := parallel.ForEach(ctx, len(files), a.table.Store().Concurrency(), measureOne); err != nil {
		return nil, nil, err
	}
	var measured []table.File
	for i, obstacle := range obstacles {
		if obstacle == nil {
			stats[len(measured)] = stats[i]
			measured = append(measured, files[i])
		} else if len(a.Notes) < maxNotes {
			a.Notes = append(a.Notes, fmt.Sprintf("%s is left as it is: %v", files[i].Path, obstacle))
		}
	}
	return measured, stats[:len(measured)], nil
}
