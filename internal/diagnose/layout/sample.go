// Package layout tries orders of rows on a sample of a table, to see how much of it queries would read.
package layout

import (
	"context"
	"math"
	"slices"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// A sample takes one row group from each of some files of some partitions.
const (
	samplePartitions = 8
	sampleFiles      = 128
	sampleRows       = 1 << 15
	// sampleReaders bounds memory, since each holds a column of a row group.
	sampleReaders = 8
)

// Source is a table to sample.
type Source struct {
	Store store.Store
	// Layout has no Fields for a plain folder, whose files are then read by Schema.
	Layout *table.Layout
	Schema []schema.Field
	// Partitions holds the files of each partition, in order of arrival.
	Partitions [][]table.File
	TargetSize int64
	// Bounds is nil for a plain folder, whose readers go by the files' footers.
	Bounds table.BoundsKeeper
}

// sample holds rows as ranks: the positions of their values among the column's distinct sampled values.
type sample struct {
	columns []health.Column
	// values are each column's distinct values, in ascending order.
	values [][]schema.Value
	parts  []*part
	target int64
}

// null is the rank of a null.
const null = -1

// part is the sample of one partition.
type part struct {
	partition   *table.Partition
	rows, bytes int64
	// weight is the share of the table that the partition stands for.
	weight float64
	// ranks are by column, then by sampled row.
	ranks [][]int32
	// stored lists the sampled rows by the row group that they came from, and storedBytes what each stands for.
	stored      [][]int32
	storedBytes []float64
}

// pick is an item that a sample drew, and the share of the whole that it stands for.
type pick struct {
	index int
	share float64
}

// pickBySize draws count times at even distances along the items, laid end to end.
func pickBySize(sizes []int64, count int) []pick {
	var total, passed int64
	for _, size := range sizes {
		total += size
	}
	var picks []pick
	drawn := 0
	for i, size := range sizes {
		passed += size
		upTo := int(math.Round(float64(count) * float64(passed) / float64(max(1, total))))
		if upTo > drawn {
			picks = append(picks, pick{i, float64(upTo-drawn) / float64(count)})
		}
		drawn = upTo
	}
	return picks
}

func sizesOf(files []table.File) (sizes []int64, total int64) {
	for i := range files {
		sizes = append(sizes, files[i].Size)
		total += files[i].Size
	}
	return sizes, total
}

func takeSample(ctx context.Context, source Source, columns []health.Column) (*sample, error) {
	if len(source.Layout.Fields) == 0 {
		source.Layout = &table.Layout{Fields: source.Schema}
	}
	partitionSizes := make([]int64, len(source.Partitions))
	for i, files := range source.Partitions {
		_, partitionSizes[i] = sizesOf(files)
	}
	s := &sample{columns: columns, target: source.TargetSize}
	var drawn [][][]schema.Value
	for _, partition := range pickBySize(partitionSizes, samplePartitions) {
		p, values, err := samplePartition(ctx, source, partition, columns)
		if err != nil {
			return nil, err
		}
		if len(p.stored) > 0 {
			s.parts = append(s.parts, p)
			drawn = append(drawn, values)
		}
	}
	for column := range columns {
		s.rank(column, drawn)
	}
	return s, nil
}

// samplePartition returns a part without its ranks, and its values by column.
func samplePartition(
	ctx context.Context, source Source, partition pick, columns []health.Column,
) (*part, [][]schema.Value, error) {
	files := source.Partitions[partition.index]
	sizes, bytes := sizesOf(files)
	picks := pickBySize(sizes, int(partition.share*sampleFiles))
	var paths [][]string
	for _, column := range columns {
		paths = append(paths, column.Stored)
	}
	engine := rewrite.New(rewrite.Options{Store: source.Store})
	read := func(ctx context.Context, file pick) (rewrite.RowSample, error) {
		_, position := math.Modf(float64(file.index) * math.Phi)
		limit := int(partition.share * file.share * sampleRows)
		return engine.SampleRows(ctx, source.Layout, files[file.index], paths, position, limit)
	}
	samples, err := parallel.Map(ctx, picks, sampleReaders, read)
	if err != nil {
		return nil, nil, err
	}
	p := &part{partition: files[0].Partition, bytes: bytes, weight: partition.share}
	values := make([][]schema.Value, len(columns))
	for i, rows := range samples {
		if len(rows.Columns[0]) == 0 {
			continue
		}
		p.rows += int64(picks[i].share * float64(bytes) * float64(rows.FileRows) / float64(sizes[picks[i].index]))
		p.stored = append(p.stored, rowNumbers(len(values[0]), len(rows.Columns[0])))
		p.storedBytes = append(p.storedBytes, picks[i].share)
		for column := range values {
			values[column] = append(values[column], rows.Columns[column]...)
		}
	}
	return p, values, nil
}

func rowNumbers(first, count int) []int32 {
	numbers := make([]int32, count)
	for i := range numbers {
		numbers[i] = int32(first + i)
	}
	return numbers
}

// rank adds one column to the parts. Drawn holds the values by part, column and row.
func (s *sample) rank(column int, drawn [][][]schema.Value) {
	var distinct []schema.Value
	for _, values := range drawn {
		distinct = append(distinct, values[column]...)
	}
	distinct = slices.DeleteFunc(distinct, func(v schema.Value) bool { return v == nil })
	slices.SortFunc(distinct, schema.Compare)
	distinct = slices.CompactFunc(distinct, func(a, b schema.Value) bool { return schema.Compare(a, b) == 0 })
	s.values = append(s.values, distinct)
	for i, p := range s.parts {
		ranks := make([]int32, len(drawn[i][column]))
		for row, value := range drawn[i][column] {
			ranks[row] = null
			if at, found := slices.BinarySearchFunc(distinct, value, schema.Compare); found {
				ranks[row] = int32(at)
			}
		}
		p.ranks = append(p.ranks, ranks)
	}
}

// flatColumns returns the columns that rows can be ordered by: primitive ones, at the top or within structs.
func flatColumns(fields []schema.Field) []health.Column {
	var columns []health.Column
	for _, leaf := range parquet.Leaves(fields) {
		if !leaf.Flat() {
			continue
		}
		column := health.Column{Stored: leaf.Path, Field: leaf.Field}
		for _, step := range leaf.Steps {
			column.Path = append(column.Path, step.Name)
		}
		columns = append(columns, column)
	}
	return columns
}
