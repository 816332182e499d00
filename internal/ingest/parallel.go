package ingest

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
)

// A worker takes at most this many files or bytes at a time, which keeps rows near their order of arrival.
const (
	groupFiles = 128
	groupBytes = 1 << 20
)

// visitor handles one file. Files with one group number come in order, to one visitor.
type visitor func(group int, f *file) error

// inParallel is runWorkers for workers that hold no columns.
func (r *run) inParallel(ctx context.Context, files []*file, start func() (visitor, func() error)) error {
	return runWorkers(ctx, files, r.workersFor(files, 0), start)
}

// runWorkers hands the files to workers. start gives each worker its visitor,
// and optionally what to do at the end. The error is that of the first file that has one.
// Unlike parallel.ForEach, it keeps state for each worker, and lets earlier files finish after an error.
func runWorkers(ctx context.Context, files []*file, workers int, start func() (visitor, func() error)) error {
	var groups [][]*file
	filesPerGroup := min(groupFiles, len(files)/workers+1)
	for len(files) > 0 {
		group := takeBatch(files[:min(filesPerGroup, len(files))], groupBytes)
		groups = append(groups, group)
		files = files[len(group):]
	}
	workers = min(workers, len(groups))
	errs := make([]error, len(groups)+workers)
	var next atomic.Int64
	var failed atomic.Bool
	var running parallel.Group
	for worker := range workers {
		running.Go(func() error {
			visit, finish := start()
			for !failed.Load() {
				group := int(next.Add(1) - 1)
				if group >= len(groups) {
					break
				}
				errs[group] = failure.Catch(func() error { return visitAll(ctx, visit, group, groups[group]) })
				if errs[group] != nil {
					failed.Store(true)
				}
			}
			if finish != nil && !failed.Load() {
				errs[len(groups)+worker] = finish()
			}
			return nil
		})
	}
	panicked := running.Wait()
	return cmp.Or(panicked, cmp.Or(errs...))
}

func visitAll(ctx context.Context, visit visitor, group int, files []*file) error {
	for _, f := range files {
		if err := cmp.Or(ctx.Err(), visit(group, f)); err != nil {
			return err
		}
	}
	return nil
}
