// Package health measures how much a table's small files cost its readers.
package health

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// growthWindow is how far back growth is measured.
const growthWindow = 7 * day

const day = 24 * time.Hour

// Request says what a census must gather.
type Request struct {
	Now  time.Time
	Keep func(*table.Partition) bool
	// Rows asks for the row count of every file, which costs more to read.
	Rows bool
	// Lookups are the columns whose ranges are gathered.
	Lookups []Column
	// Sample is how many files to pick at random, of those whose path is read. With 0, the largest is picked.
	Sample int
}

// Census is all that is kept of a table's files: a few bytes for each.
type Census struct {
	Info   *table.Info
	Files  int64
	Bytes  int64
	Sample []table.File

	request    Request
	partitions []*tally
	// arrivals are in seconds since 1970.
	arrivals    []uint32
	deleteFiles map[string]bool
	deleteWalk  table.DeleteWalk
	// inexactDeletes is set if some deletes do not say how many rows they take from a file.
	inexactDeletes bool
	ranges         [][]span
	// hashes are those of the paths in Sample.
	hashes []uint64
}

// tally adds up one partition.
type tally struct {
	partition *table.Partition
	// A file is in one of these: without deleted rows, with some, or not to be rewritten.
	plain       []int64
	withDeletes []plan.Weight
	pinned      []int64
	totals
}

type totals struct {
	rows, deletedRows, deadBytes int64
	// uncounted is how many files have an unknown number of rows.
	uncounted                int64
	recentFiles, recentBytes int64
}

func (t *totals) merge(other totals) {
	t.rows += other.rows
	t.deletedRows += other.deletedRows
	t.deadBytes += other.deadBytes
	t.uncounted += other.uncounted
	t.recentFiles += other.recentFiles
	t.recentBytes += other.recentBytes
}

// Take visits the snapshot's files once.
func Take(ctx context.Context, snapshot table.Snapshot, request Request) (*Census, error) {
	c := &Census{
		Info: snapshot.Info(), request: request, deleteFiles: map[string]bool{},
		ranges: make([][]span, len(request.Lookups)),
	}
	scan := table.Scan{Summary: !request.Rows && len(request.Lookups) == 0, Keep: request.Keep}
	for _, column := range request.Lookups {
		scan.Bounds = append(scan.Bounds, column.Path)
	}
	recent := request.Now.Add(-growthWindow).UnixMilli()
	tallies := map[*table.Partition]*tally{}
	var current *tally
	err := snapshot.Files(ctx, scan, func(file *table.File) error {
		if current == nil || current.partition != file.Partition {
			current = tallies[file.Partition]
			if current == nil {
				current = &tally{partition: file.Partition}
				tallies[file.Partition] = current
				c.partitions = append(c.partitions, current)
			}
		}
		current.add(file, recent)
		c.add(file)
		return nil
	})
	slices.SortFunc(c.partitions, func(a, b *tally) int { return comparePartitions(a.partition, b.partition) })
	return c, err
}

func (t *tally) add(file *table.File, recent int64) {
	if file.Modified >= recent {
		t.recentFiles++
		t.recentBytes += file.Size
	}
	if file.Rows > 0 {
		t.rows += file.Rows
	} else if file.Rows < 0 {
		t.uncounted++
	}
	t.deletedRows += file.DeletedRows
	weight := plan.WeightOf(file)
	t.deadBytes += weight.Size - weight.Live
	switch {
	case file.Pinned != "":
		t.pinned = append(t.pinned, file.Size)
	case weight.Live < weight.Size:
		t.withDeletes = append(t.withDeletes, weight)
	default:
		t.plain = append(t.plain, file.Size)
	}
}

func (c *Census) add(file *table.File) {
	c.Files++
	c.Bytes += file.Size
	if file.Modified > 0 {
		c.arrivals = append(c.arrivals, uint32(file.Modified/1000))
	}
	for _, d := range file.Deletes {
		c.inexactDeletes = c.inexactDeletes || d.Kind != table.DeletionVector
		for _, unseen := range c.deleteWalk.Unseen(d) {
			if unseen.Path != "" {
				c.deleteFiles[unseen.Path] = true
			}
		}
	}
	for i, column := range c.request.Lookups {
		c.ranges[i] = append(c.ranges[i], column.span(file.Partition, file.Bounds[i], file.Rows, file.Size))
	}
	if file.Path != "" && file.Pinned == "" {
		c.sample(file)
	}
}

// sample keeps the files whose paths hash lowest, which is a random sample whatever order they come in.
func (c *Census) sample(file *table.File) {
	picked := table.File{Path: file.Path, Size: file.Size, Partition: file.Partition}
	if c.request.Sample == 0 {
		if len(c.Sample) == 0 ||
			cmp.Or(cmp.Compare(file.Size, c.Sample[0].Size), cmp.Compare(file.Path, c.Sample[0].Path)) > 0 {
			c.Sample = append(c.Sample[:0], picked)
		}
		return
	}
	hash := xxh3.HashString(file.Path)
	if at, _ := slices.BinarySearch(c.hashes, hash); at < c.request.Sample {
		kept := min(len(c.hashes)+1, c.request.Sample)
		c.hashes = slices.Insert(c.hashes, at, hash)[:kept]
		c.Sample = slices.Insert(c.Sample, at, picked)[:kept]
	}
}

// NeedsRows reports whether row counts would turn the share of deleted rows from an estimate into a fact.
func (c *Census) NeedsRows() bool {
	return !c.request.Rows && len(c.request.Lookups) == 0 &&
		slices.ContainsFunc(c.partitions, func(t *tally) bool { return t.deletedRows > 0 }) &&
		slices.ContainsFunc(c.partitions, func(t *tally) bool { return t.uncounted > 0 })
}

// comparePartitions orders partitions by value. Those of different specs stay apart.
func comparePartitions(a, b *table.Partition) int {
	byColumns := slices.CompareFunc(a.Columns, b.Columns, func(x, y table.PartitionColumn) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind, y.Kind))
	})
	if byColumns != 0 {
		return byColumns
	}
	return cmp.Or(slices.CompareFunc(a.Values, b.Values, schema.Compare), cmp.Compare(a.Key, b.Key))
}
