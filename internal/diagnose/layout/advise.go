package layout

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/table"
)

const (
	// mostReads bounds the time. A longer workload is thinned evenly.
	mostReads = 1000
	// candidateColumns is how many of the most filtered columns are tried.
	candidateColumns = 10
	// mostKeys is Delta's limit on clustering columns.
	mostKeys = 4
	// An order is worth a rewrite if it leaves this share of the reading, and a further key if it leaves that.
	worthRewriting = 0.8
	worthAKey      = 0.97
)

// Advice is the order in which a table's queries would read least. Its shares are estimates.
type Advice struct {
	// Reads counts the times that the queries read the table.
	Reads int `json:"reads"`
	// Filters are the columns that they filter on, the most used first.
	Filters []FilteredColumn `json:"filters"`
	// ClusterBy is empty if no order is worth a rewrite.
	ClusterBy []string `json:"cluster_by"`
	// Before and After are the share of the table's bytes that a query reads, on average.
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
	Command string  `json:"command,omitempty"`
	// Keys is ClusterBy as compact takes it.
	Keys string `json:"-"`
	// Note tells of a better order that the table's statistics do not allow.
	Note string `json:"-"`
}

// FilteredColumn counts the reads that filter on a column.
type FilteredColumn struct {
	Column string `json:"column"`
	Reads  int    `json:"reads"`
}

// Advise tries orders along a curve on a sample, for the reads of this table.
func Advise(ctx context.Context, source Source, curve table.Curve, reads []filters.Read) (*Advice, error) {
	advice := &Advice{Reads: len(reads), Filters: []FilteredColumn{}, ClusterBy: []string{}}
	var candidates []health.Column
	for _, used := range filteredColumns(source, reads) {
		advice.Filters = append(advice.Filters, FilteredColumn{strings.Join(used.Path, "."), used.reads})
		if len(candidates) < candidateColumns && hasBounds(used.Column) && !source.isConstantInPartitions(used.Path) {
			candidates = append(candidates, used.Column)
		}
	}
	s := &sample{}
	if len(candidates) > 0 {
		var err error
		s, err = takeSample(ctx, source, candidates)
		if err != nil {
			return nil, err
		}
	}
	if len(s.parts) == 0 {
		advice.Before = shareRead([]block{{share: 1}}, new(sample).queries(source, reads))
		advice.After = advice.Before
		return advice, nil
	}
	queries := s.queries(source, reads)
	advice.Before = shareRead(s.asStored(), queries)
	advice.After = advice.Before
	lacks := s.lacks(source.Bounds)
	var all, usable []int
	for column, lack := range lacks {
		all = append(all, column)
		if lack == "" {
			usable = append(usable, column)
		}
	}
	ideal := s.bestOrder(curve, all, queries)
	best := ideal
	if slices.ContainsFunc(ideal.keys, func(key int) bool { return lacks[key] != "" }) {
		best = s.bestOrder(curve, usable, queries)
	}
	if best.share < worthRewriting*advice.Before {
		advice.After = best.share
		var quoted []string
		for _, key := range best.keys {
			advice.ClusterBy = append(advice.ClusterBy, strings.Join(candidates[key].Path, "."))
			quoted = append(quoted, schema.SparkPath(candidates[key].Path...))
		}
		advice.Keys = strings.Join(quoted, ",")
	}
	if ideal.share < worthRewriting*advice.After {
		advice.Note = s.missedOrder(ideal, lacks)
	}
	return advice, ctx.Err()
}

// hasBounds reports whether readers can skip by a column. INT96 has no statistics.
func hasBounds(column health.Column) bool { return column.Field.Annotation != schema.Int96 }

type usedColumn struct {
	health.Column
	reads int
}

func filteredColumns(source Source, reads []filters.Read) []usedColumn {
	counts := map[string]int{}
	for _, read := range reads {
		seen := map[string]bool{}
		for _, condition := range read.Conditions {
			seen[strings.ToLower(strings.Join(condition.Column, "."))] = true
		}
		for name := range seen {
			counts[name]++
		}
	}
	var used []usedColumn
	for _, column := range flatColumns(source.Schema) {
		if count := counts[strings.ToLower(strings.Join(column.Path, "."))]; count > 0 {
			used = append(used, usedColumn{column, count})
		}
	}
	slices.SortStableFunc(used, func(a, b usedColumn) int { return cmp.Compare(b.reads, a.reads) })
	return used
}

// trial is an order, and the share of the table that the queries read under it.
type trial struct {
	keys  []int
	share float64
}

// bestOrder tries every order of one and of two of the columns, and then adds keys to the best while that pays.
func (s *sample) bestOrder(curve table.Curve, columns []int, queries []query) trial {
	extend := func(prefixes [][]int) trial {
		best := trial{share: 2}
		for _, prefix := range prefixes {
			for _, key := range columns {
				if slices.Contains(prefix, key) {
					continue
				}
				keys := append(slices.Clone(prefix), key)
				if share := shareRead(s.arranged(curve, keys), queries); share < best.share {
					best = trial{keys, share}
				}
			}
		}
		return best
	}
	best := extend([][]int{nil})
	var prefixes [][]int
	for _, key := range columns {
		prefixes = append(prefixes, []int{key})
	}
	for len(best.keys) < mostKeys {
		longer := extend(prefixes)
		if longer.share >= worthAKey*best.share {
			break
		}
		best = longer
		prefixes = [][]int{best.keys}
	}
	return best
}
