package layout

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// ReadsOf selects the reads of one table. A location must be the table's. A dotted name must end as the table's
// name in its catalog does or, for a table that is known by its location, in the name of its folder.
func ReadsOf(reads []filters.Read, name string, info *table.Info) []filters.Read {
	own := strings.Split(strings.ToLower(name), ".")
	if strings.Contains(name, "/") {
		own = []string{strings.ToLower(path.Base(info.Location))}
	}
	location := withoutScheme(info.Location)
	var selected []filters.Read
	for _, read := range reads {
		named := strings.Split(strings.ToLower(read.Table), ".")
		// Each engine has its own name for a catalog, so only the schema and the table count.
		shared := min(len(own), len(named), 2)
		matches := slices.Equal(own[len(own)-shared:], named[len(named)-shared:])
		if strings.Contains(read.Table, "/") {
			folder, _, _ := strings.Cut(withoutScheme(read.Table), "/*")
			matches = folder == location || !path.IsAbs(folder) && strings.HasSuffix(location, "/"+folder)
		}
		if matches {
			selected = append(selected, read)
		}
	}
	return selected
}

// withoutScheme lets s3://a/b equal s3a://a/b.
func withoutScheme(location string) string {
	local := store.LocalPath(location)
	if _, rest, found := strings.Cut(local, "://"); found {
		local = "/" + rest
	}
	return path.Clean(local)
}

func namesColumn(condition filters.Condition, columnPath []string) bool {
	return slices.EqualFunc(condition.Column, columnPath, strings.EqualFold)
}

// valueRange is a filters.Range in a column's type. A nil end is open.
type valueRange struct{ low, high schema.Value }

func typedRange(r filters.Range, t *schema.Type) valueRange {
	return valueRange{typedValue(r.Low, t), typedValue(r.High, t)}
}

// typedValue returns nil for a value that the type cannot hold, which leaves that end open.
func typedValue(text *string, t *schema.Type) schema.Value {
	if text == nil {
		return nil
	}
	spelled := *text
	if t.Kind == schema.Date || t.Kind == schema.Timestamp {
		// Iceberg's plans count days and microseconds from 1970.
		if ticks, err := strconv.ParseInt(spelled, 10, 64); err == nil {
			return ticks
		}
	}
	if t.Kind == schema.Date {
		spelled, _, _ = strings.Cut(spelled, " ")
	}
	value, _ := t.Parse(spelled)
	return value
}

// keepsPartition reports whether a read's conditions leave a partition in. A parameter is taken to.
func keepsPartition(read filters.Read, partition *table.Partition, fields []schema.Field) bool {
	for i, column := range partition.Columns {
		source := schema.Find(fields, column.Source)
		for _, condition := range read.Conditions {
			if source == nil || !namesColumn(condition, column.Source) {
				continue
			}
			holds := func(r filters.Range) bool { return mayHold(column, partition.Values[i], typedRange(r, &source.Type)) }
			if !slices.ContainsFunc(condition.Ranges, holds) {
				return false
			}
		}
	}
	return true
}

// mayHold reports whether the partition with this value may have rows in a range of its source column.
func mayHold(column table.PartitionColumn, value schema.Value, r valueRange) bool {
	isPoint := r.low != nil && schema.Compare(r.low, r.high) == 0
	if column.Transform == "void" || column.Transform == "bucket" && !isPoint {
		return true
	}
	compare := func(end schema.Value) int {
		if column.Apply != nil {
			end = column.Apply(end)
		}
		return schema.Compare(value, end)
	}
	return (r.low == nil || compare(r.low) >= 0) && (r.high == nil || compare(r.high) <= 0)
}

// filtersOf puts a read's conditions on the sampled columns in terms of ranks. Draw varies the parameters.
func (s *sample) filtersOf(read filters.Read, draw int) []filter {
	var found []filter
	for _, condition := range read.Conditions {
		column := slices.IndexFunc(s.columns, func(c health.Column) bool { return namesColumn(condition, c.Path) })
		if column < 0 {
			continue
		}
		f := filter{column: column}
		for i, r := range condition.Ranges {
			if r.Parameter {
				f.spans = append(f.spans, s.typical(column, draw+i))
			} else {
				f.spans = append(f.spans, s.spanOf(column, typedRange(r, &s.columns[column].Field.Type)))
			}
		}
		found = append(found, f)
	}
	return found
}

func (s *sample) spanOf(column int, r valueRange) span {
	position := func(value schema.Value, open int32) int32 {
		if value == nil {
			return open
		}
		rank, found := slices.BinarySearchFunc(s.values[column], value, schema.Compare)
		if found {
			return int32(2 * rank)
		}
		return int32(2*rank - 1)
	}
	return span{position(r.low, -1), position(r.high, math.MaxInt32-1)}
}
