package auto

import (
	"cmp"
	"slices"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

// job is a task that competes for the budget with those of every table.
type job struct {
	plan.Task
	ward *watchedTable
	plan *compact.Plan
	// benefit is the file opens that the task spares each scan.
	benefit float64
}

// benefitOf counts needless files and delete files, and bytes at Spark's cost
// of an open: the deleted ones, and half of those that are put in order.
func benefitOf(task *plan.Task, order table.Order) float64 {
	var spared int64
	deleteFiles := map[string]bool{}
	for i := range task.Inputs {
		weight := plan.WeightOf(&task.Inputs[i])
		spared += weight.Size - weight.Live
		if order.Curve != "" {
			spared += weight.Live / 2
		}
		for _, deletes := range task.Inputs[i].Deletes {
			deleteFiles[deletes.Path] = true
		}
	}
	return float64(
		max(0, len(task.Inputs)-task.Outputs)+len(deleteFiles),
	) + float64(spared)/float64(sparkmodel.Defaults().OpenCost)
}

// score is the benefit per GB rewritten.
func (j *job) score() float64 { return j.benefit * units.GB / float64(max(1, j.Bytes)) }

func (j *job) effort() int64 { return j.Bytes + int64(len(j.Inputs))*effortPerFile }

// rank puts the best first. Ties keep the order of tables and partitions.
func rank(jobs []job) {
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.score(), a.score()) })
}

// byTable groups jobs in the order of each table's first.
func byTable(jobs []job) (groups [][]job) {
	position := map[*watchedTable]int{}
	for _, j := range jobs {
		if _, seen := position[j.ward]; !seen {
			position[j.ward] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[j.ward]] = append(groups[position[j.ward]], j)
	}
	return groups
}

// estimate describes jobs of one table, and what they should achieve.
func estimate(jobs []job) Decision {
	d := Decision{Action: Compact}
	if order := jobs[0].plan.Order; order.Curve != "" {
		d.Action = Cluster
		d.Order = order.String()
	}
	for _, j := range jobs {
		d.Tasks = append(d.Tasks, Task{j.Label, len(j.Inputs), j.Bytes, j.Outputs, j.Reason, j.score()})
		d.FilesRemoved += int64(len(j.Inputs))
		d.FilesAdded += int64(j.Outputs)
		d.BytesRemoved += j.Bytes
		for i := range j.Inputs {
			d.BytesAdded += plan.WeightOf(&j.Inputs[i]).Live
		}
	}
	d.Reason = jobs[0].Reason
	if jobs[0].Label != "" {
		d.Reason = jobs[0].Label + ": " + d.Reason
	}
	if len(jobs) > 1 {
		d.Reason += ", and " + units.Plural(len(jobs)-1, "more task")
	}
	return d
}
