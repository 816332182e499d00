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
	table *watchedTable
	plan  *compact.Plan
	// score is the task's benefit per GB rewritten.
	score float64
}

// rankedJobs returns the tasks of all plans, best first. Ties keep the order of tables and partitions.
func rankedJobs(plans []compact.Planned[*watchedTable]) []job {
	var jobs []job
	for _, planned := range plans {
		for _, task := range planned.Plan.Tasks {
			score := benefitOf(&task, planned.Plan.Order) * units.GB / float64(max(1, task.Bytes))
			jobs = append(jobs, job{Task: task, table: planned.Table, plan: planned.Plan, score: score})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.score, a.score) })
	return jobs
}

// benefitOf is the file opens that a task spares each scan: one for each data file and delete file that goes.
// Bytes that a scan no longer reads count too, at Spark's cost of an open. Those are
// the deleted bytes, and half of the bytes that are put in order.
func benefitOf(task *plan.Task, order table.Order) float64 {
	var sparedBytes int64
	deleteFiles := map[string]bool{}
	var walk table.DeleteWalk
	for i := range task.Inputs {
		weight := plan.WeightOf(&task.Inputs[i])
		sparedBytes += weight.Size - weight.Live
		if order.Curve != "" {
			sparedBytes += weight.Live / 2
		}
		for _, d := range task.Inputs[i].Deletes {
			for _, unseen := range walk.Unseen(d) {
				deleteFiles[unseen.Path] = true
			}
		}
	}
	sparedFiles := max(0, len(task.Inputs)-task.Outputs) + len(deleteFiles)
	return float64(sparedFiles) + float64(sparedBytes)/float64(sparkmodel.Defaults().OpenCost)
}

// effort is what the job costs to run, in bytes.
func (j *job) effort() int64 { return j.Bytes + int64(len(j.Inputs))*effortPerFile }

// byTable groups jobs by table. The groups are in the order of their first jobs.
func byTable(jobs []job) [][]job {
	var groups [][]job
	positions := map[*watchedTable]int{}
	for _, j := range jobs {
		position, seen := positions[j.table]
		if !seen {
			position = len(groups)
			positions[j.table] = position
			groups = append(groups, nil)
		}
		groups[position] = append(groups[position], j)
	}
	return groups
}

// estimate describes jobs of one table, and what they should achieve.
func estimate(jobs []job) Decision {
	first := &jobs[0]
	d := Decision{Action: Compact, Reason: first.Reason}
	if first.plan.Order.Curve != "" {
		d.Action = Cluster
		d.Order = first.plan.Order.String()
	}
	if first.Label != "" {
		d.Reason = first.Label + ": " + d.Reason
	}
	if len(jobs) > 1 {
		d.Reason += ", and " + units.Plural(len(jobs)-1, "more task")
	}
	for _, j := range jobs {
		d.Tasks = append(d.Tasks, Task{
			Partition: j.Label,
			Files:     len(j.Inputs),
			Bytes:     j.Bytes,
			Outputs:   j.Outputs,
			Reason:    j.Reason,
			Score:     j.score,
		})
		d.FilesRemoved += int64(len(j.Inputs))
		d.FilesAdded += int64(j.Outputs)
		d.BytesRemoved += j.Bytes
		for i := range j.Inputs {
			d.BytesAdded += plan.WeightOf(&j.Inputs[i]).Live
		}
	}
	return d
}
