package layout

import (
	"slices"

	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/table"
)

// isConstantInPartitions reports whether the table is partitioned by a column itself, and not by its month or bucket.
func (s Source) isConstantInPartitions(path []string) bool {
	if len(s.Partitions) == 0 {
		return false
	}
	newest := s.Partitions[len(s.Partitions)-1][0].Partition
	return slices.ContainsFunc(newest.Columns, func(c table.PartitionColumn) bool {
		return c.Apply == nil && slices.Equal(c.Source, path)
	})
}

// queries weighs each read by the share of the table that its conditions on partitions leave.
func (s *sample) queries(source Source, reads []filters.Read) []query {
	sizes := make([]int64, len(source.Partitions))
	var total int64
	for i, files := range source.Partitions {
		_, sizes[i] = sizesOf(files)
		total += sizes[i]
	}
	queries := make([]query, min(len(reads), mostReads))
	for i := range queries {
		read := reads[i*len(reads)/len(queries)]
		var kept int64
		for at, files := range source.Partitions {
			if keepsPartition(read, files[0].Partition, source.Schema) {
				kept += sizes[at]
			}
		}
		queries[i] = s.withinPartitions(source, read, i)
		queries[i].weight *= float64(kept) / float64(max(1, total)) / float64(len(queries))
	}
	return queries
}

// withinPartitions returns a query that measures a read against the partitions that it does not rule out.
func (s *sample) withinPartitions(source Source, read filters.Read, draw int) query {
	var parts []*part
	var share float64
	for _, p := range s.parts {
		if keepsPartition(read, p.partition, source.Schema) {
			parts = append(parts, p)
			share += p.weight
		}
	}
	switch {
	case len(s.parts) == 0:
		return query{weight: 1}
	case len(parts) > 0:
		return query{filters: s.filtersOf(read, draw), parts: parts, weight: 1 / share}
	}
	// None of its partitions was sampled, so the one that typical values are drawn from stands in.
	standIn := s.parts[draw%len(s.parts)]
	read.Conditions = movedTo(standIn.partition, read.Conditions)
	return query{filters: s.filtersOf(read, draw), parts: []*part{standIn}, weight: 1 / standIn.weight}
}

// movedTo adapts conditions to a partition that they rule out. On the columns that the partition is made from,
// a search for single values becomes one for typical values, and a range is taken to cover the partition.
func movedTo(partition *table.Partition, conditions []filters.Condition) []filters.Condition {
	isWide := func(r filters.Range) bool {
		return !r.Parameter && (r.Low == nil || r.High == nil || *r.Low != *r.High)
	}
	var moved []filters.Condition
	for _, condition := range conditions {
		isSource := func(c table.PartitionColumn) bool { return namesColumn(condition, c.Source) }
		switch {
		case !slices.ContainsFunc(partition.Columns, isSource):
			moved = append(moved, condition)
		case !slices.ContainsFunc(condition.Ranges, isWide):
			condition.Ranges = []filters.Range{{Parameter: true}}
			moved = append(moved, condition)
		}
	}
	return moved
}
