package plan

import (
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// periods are the transforms of time, each of which lies whole within the later ones.
var periods = []string{"hour", "day", "month", "year"}

// Coarsen returns the values of new partition columns that all rows of an old partition share.
// It returns false if the old partition's values do not tell.
func Coarsen(old *table.Partition, columns []table.PartitionColumn, fields []schema.Field) ([]schema.Value, bool) {
	values := make([]schema.Value, len(columns))
	for i := range columns {
		column := &columns[i]
		if column.Transform == "void" {
			continue
		}
		at := slices.IndexFunc(old.Columns, func(from table.PartitionColumn) bool { return decides(&from, column) })
		if at < 0 {
			return nil, false
		}
		from := &old.Columns[at]
		switch value := old.Values[at]; {
		case value == nil || from.Transform == column.Transform:
			values[i] = value
		case from.Transform == "identity":
			values[i] = column.Apply(value)
		default:
			values[i] = column.Apply(periodStart(from.Transform, value.(int64), schema.Find(fields, column.Source)))
		}
	}
	return values, true
}

// decides reports whether rows that agree in one partition column agree in the other.
func decides(from, to *table.PartitionColumn) bool {
	if !slices.Equal(from.Source, to.Source) {
		return false
	}
	if from.Transform == "identity" || from.Transform == to.Transform && from.Argument == to.Argument {
		return true
	}
	period := slices.Index(periods, from.Transform)
	return period >= 0 && period < slices.Index(periods, to.Transform)
}

// periodStart returns the first value of a date or timestamp column in an hour, day or month since 1970.
func periodStart(period string, count int64, source *schema.Field) schema.Value {
	const secondsPerDay = 86400
	seconds := count * 3600
	switch period {
	case "day":
		seconds = count * secondsPerDay
	case "month":
		seconds = time.Unix(0, 0).UTC().AddDate(0, int(count), 0).Unix()
	}
	if source.Kind == schema.Date {
		return seconds / secondsPerDay
	}
	return seconds * int64(source.Unit)
}

// WorthMoving reports whether a file of an older partitioning is rewritten even though nobody asked to move it.
func WorthMoving(f *table.File, policy Policy) bool {
	p := policy.withDefaults()
	return p.forced(f) || WeightOf(f).Live < p.SmallBelow
}

// Move plans files of any partitions whose rows all belong in one new partition. It reorders them.
func Move(files []table.File, into *table.Partition, policy Policy) []Task {
	policy.Full = true
	p := policy.withDefaults()
	sortByArrival(files)
	var tasks []Task
	for _, inputs := range p.split(files) {
		task := p.task(inputs)
		task.Moves = true
		task.Into = into
		task.Label = into.Label()
		task.Partition = into.Key
		task.Dir = into.Dir
		task.Reason = "from " + units.Plural(countPartitions(inputs), "old partition")
		tasks = append(tasks, task)
	}
	return tasks
}

// Route plans files whose rows belong in several new partitions, of which they reach so many in all.
// They are one task, since each task writes a file in every partition that it reaches.
func Route(files []table.File, partitions int, policy Policy) Task {
	sortByArrival(files)
	task := policy.withDefaults().task(files)
	task.Moves = true
	task.Routed = true
	task.Reach = partitions
	task.Label = "(" + units.Plural(partitions, "partition") + ")"
	task.Partition = ""
	task.Dir = ""
	task.Outputs = max(task.Outputs, partitions)
	task.Reason = "split row by row"
	return task
}

func countPartitions(files []table.File) int {
	seen := map[*table.Partition]bool{}
	for i := range files {
		seen[files[i].Partition] = true
	}
	return len(seen)
}
