package eventlog

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/store"
)

var (
	// firstPath matches the first path in "InMemoryFileIndex(1 paths)[file:/lake/sales]".
	firstPath = lazyregexp.New(`\[(.+?)(?:, |\]$)`)
	// pushedFilter matches "EqualTo(a,5" and "In(a, [1,2]", as they are left by cutting a list at its ")".
	pushedFilter = lazyregexp.New(`^\*?(\w+)\(([^,()]+),(.*)$`)
	// partitionFilter matches "(day#12 >= 2024-01-31".
	partitionFilter = lazyregexp.New(`^\((\w+)#\d+L? ([<>=]+) ([^#()]*)$`)
	// icebergFilters matches the SQL in the description of an Iceberg scan.
	icebergFilters = lazyregexp.New(`[\[ ]filters=(.*?), (?:runtimeFilters|groupedBy)=`)

	pushedOperators = map[string]string{
		"EqualTo": "=", "EqualNullSafe": "=",
		"LessThan": "<", "LessThanOrEqual": "<=", "GreaterThan": ">", "GreaterThanOrEqual": ">=",
	}
)

// Reads returns the table scans of one application's queries, with their filters. The path is as for Read.
func Reads(ctx context.Context, s store.Store, path string) ([]filters.Read, error) {
	app := newApplication()
	var reads []filters.Read
	app.onQuery = func(plan *node) { reads = plan.appendReads(reads) }
	err := app.load(ctx, s, path)
	return reads, err
}

func (n *node) appendReads(reads []filters.Read) []filters.Read {
	if n == nil {
		return reads
	}
	if path := firstPath.FindStringSubmatch(n.Metadata["Location"]); path != nil {
		conditions := append(pushedConditions(n.Metadata["PushedFilters"]),
			partitionConditions(n.Metadata["PartitionFilters"])...)
		reads = append(reads, filters.Read{Table: path[1], Conditions: conditions})
	}
	if name, isBatch := strings.CutPrefix(n.Name, "BatchScan "); isBatch {
		read := filters.Read{Table: name}
		if where := icebergFilters.FindStringSubmatch(n.Text); where != nil {
			// Spark has evaluated every function, and a filter that cannot be read skips nothing.
			read.Conditions, _ = filters.Where(where[1], time.Time{})
		}
		reads = append(reads, read)
	}
	for _, child := range n.Children {
		reads = child.appendReads(reads)
	}
	return reads
}

// listed cuts "[f(a), g(b)]" into "f(a" and "g(b".
func listed(list string) []string {
	return strings.Split(strings.TrimSuffix(strings.TrimPrefix(list, "["), ")]"), "), ")
}

func pushedConditions(list string) []filters.Condition {
	var conditions []filters.Condition
	for _, text := range listed(list) {
		match := pushedFilter.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		function := match[1]
		column := match[2]
		value := match[3]
		condition := filters.Condition{Column: identifier.Path(column)}
		switch {
		case pushedOperators[function] != "":
			condition.Ranges = append(condition.Ranges, filters.Compare(pushedOperators[function], value))
		case function == "StringStartsWith":
			condition.Ranges = append(condition.Ranges, filters.StartsWith(value))
		case function == "In":
			for one := range strings.SplitSeq(strings.Trim(value, " []"), ",") {
				condition.Ranges = append(condition.Ranges, filters.Compare("=", one))
			}
		default:
			continue
		}
		conditions = append(conditions, condition)
	}
	return conditions
}

func partitionConditions(list string) []filters.Condition {
	var conditions []filters.Condition
	for _, text := range listed(list) {
		if match := partitionFilter.FindStringSubmatch(text); match != nil {
			within := filters.Compare(match[2], match[3])
			conditions = append(conditions, filters.Condition{Column: match[1:2], Ranges: []filters.Range{within}})
		}
	}
	return conditions
}

// IsLog reports whether a path is the folder of a rolling log, or a file that starts as Spark's events do.
func IsLog(ctx context.Context, s store.Store, path string) bool {
	parts, err := findParts(ctx, s, path)
	if err != nil {
		return false
	}
	if parts[0] != path {
		return true
	}
	file, err := s.Open(ctx, path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, err := decompress(path, file)
	if err != nil {
		return false
	}
	defer text.Close()
	first := make([]byte, 1)
	_, err = io.ReadFull(text, first)
	return err == nil && first[0] == '{'
}
