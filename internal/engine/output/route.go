package output

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Waiting rows get a quarter of the memory. Each of routingWriters holds two row groups of up to an eighth:
// one in the making and one being written.
const routingWriters = 2

// Router sends the rows of existing files to the partitions of a Repartition.
type Router struct {
	Engine  *rewrite.Engine
	To      table.Repartition
	TempDir string
}

// Route rewrites a job's inputs, whose Layout is the RowLayout, and whose rows reach so many partitions.
// It returns the partition of each new file too, and leaves none behind on error.
func (r Router) Route(
	ctx context.Context, job rewrite.Job, partitions int,
) (rewrite.Result, []*table.Partition, error) {
	var written []table.PartitionFiles
	result, err := r.Engine.ReadGroups(ctx, job, func(rows *rewrite.Rows) error {
		if err := r.checkSources(rows); err != nil {
			return err
		}
		sink := r.sinkFor(ctx, rows, partitions)
		if err := rows.Each(ctx, sink.Write); err != nil {
			sink.Abort()
			return err
		}
		files, err := sink.Close()
		written = append(written, files...)
		return err
	})
	var into []*table.Partition
	var count int64
	for _, group := range written {
		for _, file := range group.Files {
			result.Added = append(result.Added, file)
			into = append(into, group.Partition)
			count += file.Rows
		}
	}
	if err == nil && count != result.Rows {
		err = fmt.Errorf("the new files of %s would hold %d rows instead of %d", r.To.Name(), count, result.Rows)
	}
	if err != nil {
		rewrite.Discard(ctx, r.To.Store(), result.Added)
		return rewrite.Result{}, nil, err
	}
	return result, into, nil
}

// checkSources is for folders, whose files need not agree on a column's type or on the case of its name.
func (r Router) checkSources(rows *rewrite.Rows) error {
	info := r.To.Info()
	for _, c := range info.PartitionColumns {
		wanted := schema.Find(info.Schema, c.Source)
		stored := schema.Find(rows.Fields, c.Source)
		if wanted != nil && stored != nil && (stored.Name != wanted.Name || stored.Describe() != wanted.Describe()) {
			return failure.Refusef("cannot partition %s by %s %s, which some files have as %s %s",
				info.Location, wanted.Name, wanted.Describe(), stored.Name, stored.Describe())
		}
	}
	return nil
}

func (r Router) sinkFor(ctx context.Context, rows *rewrite.Rows, partitions int) Sink {
	layout := r.To.Layout()
	stored := slices.DeleteFunc(slices.Clone(rows.Fields), func(f schema.Field) bool {
		if len(layout.Fields) == 0 {
			return slices.Contains(layout.Dropped[0], f.Name)
		}
		return !slices.ContainsFunc(layout.Fields, func(kept schema.Field) bool { return kept.Name == f.Name })
	})
	t := newTarget(ctx, r.To, rows.Fields, stored)
	t.Memory = r.Engine.Memory() / 4
	t.TempDir = r.TempDir
	t.writers = routingWriters
	t.newWriter = func(ctx context.Context, dir string) (*rewrite.Writer, error) {
		return rows.NewWriter(ctx, stored, dir, rows.GroupBytes())
	}
	queued := newPartitioned(t)
	groupBytes := min(rows.GroupBytes(), streamedGroupBytes(r.Engine.Memory(), partitions, len(t.leaves)))
	if groupBytes < rows.LeastGroupBytes() {
		return queued
	}
	// No rows wait while they are streamed, so the dealer has their memory.
	return &streamed{
		queued:     queued,
		store:      r.To.Store(),
		maxWriters: partitions,
		groupBytes: groupBytes,
		newWriter:  func(dir string) (*rewrite.Writer, error) { return rows.NewWriter(ctx, stored, dir, groupBytes) },
		writers:    map[*table.Partition]*fileWriter{},
		dealer:     sorting.NewDealer(t.leaves, int(t.Memory)),
		cores:      r.Engine.Cores(),
	}
}

// Columns returns the columns of the rows, with the ids by which files have Constants.
func (r Router) Columns() []schema.Field {
	if fields := r.To.RowLayout().Fields; len(fields) > 0 {
		return fields
	}
	return r.To.Info().Schema
}

// SourceLayout reads just the columns that the new partitions come from.
func (r Router) SourceLayout() *table.Layout {
	layout := *r.To.RowLayout()
	layout.Fields = slices.DeleteFunc(slices.Clone(r.Columns()), func(f schema.Field) bool {
		return !slices.ContainsFunc(r.To.Info().PartitionColumns, func(c table.PartitionColumn) bool {
			return len(c.Source) > 0 && c.Source[0] == f.Name
		})
	})
	return &layout
}

// Reach returns the partitions that the rows of a job's inputs belong in. Once it has more than limit,
// it stops early and returns those. The job's Layout is the SourceLayout.
func (r Router) Reach(ctx context.Context, job rewrite.Job, limit int) ([]*table.Partition, error) {
	p := newPartitioned(&target{write: r.To, leaves: parquet.Leaves(job.Layout.Fields)})
	reading, stop := context.WithCancel(ctx)
	defer stop()
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	err := r.Engine.ReadColumns(reading, job, func(columns []*column.Vector, rows int) error {
		s.group(p, columns, rows)
		for group := range s.keys.Len() {
			if _, err := p.queueOf(s.keys.At(group)); err != nil {
				return err
			}
			if len(p.byKey) > limit {
				stop()
				break
			}
		}
		return nil
	})
	if err != nil && len(p.byKey) <= limit {
		return nil, err
	}
	var partitions []*table.Partition
	for _, q := range p.spool.queues {
		partitions = append(partitions, q.partition)
	}
	return partitions, nil
}
