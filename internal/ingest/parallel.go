package ingest

import (
	"cmp"
	"context"

	"github.com/desilt/desilt/internal/base/parallel"
)

// A worker takes at most this many files or bytes at a time, which keeps rows near their order of arrival.
const (
	groupFiles = 128
	groupBytes = 1 << 20
)

// visitor handles one file. Files with one group number come in order, to one visitor.
type visitor func(group int, f *file) error

// runWorkers hands the files to workers. start gives each worker its visitor,
// and what to do at the end. The error is that of the first file that has one.
func runWorkers(ctx context.Context, files []*file, workers int, start func() (visitor, func() error)) error {
	var groups [][]*file
	filesPerGroup := min(groupFiles, len(files)/workers+1)
	for len(files) > 0 {
		group := takeBatch(files[:min(filesPerGroup, len(files))], groupBytes)
		groups = append(groups, group)
		files = files[len(group):]
	}
	workers = min(workers, len(groups))
	idle := make(chan visitor, workers)
	finishers := make([]func() error, workers)
	for i := range finishers {
		visit, finish := start()
		idle <- visit
		finishers[i] = finish
	}
	errs := make([]error, len(groups))
	// An error does not cancel the groups before its own, since they may hold an earlier one.
	err := parallel.ForEach(ctx, len(groups), workers, func(_ context.Context, group int) error {
		visit := <-idle
		errs[group] = visitAll(ctx, visit, group, groups[group])
		idle <- visit
		return errs[group]
	})
	if err != nil {
		return cmp.Or(cmp.Or(errs...), err)
	}
	return parallel.ForEach(ctx, workers, workers, func(_ context.Context, i int) error { return finishers[i]() })
}

func visitAll(ctx context.Context, visit visitor, group int, files []*file) error {
	for _, f := range files {
		if err := cmp.Or(ctx.Err(), visit(group, f)); err != nil {
			return err
		}
	}
	return nil
}
