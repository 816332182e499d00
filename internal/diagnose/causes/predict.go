package causes

import (
	"cmp"
	"time"

	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/schema"
)

// Plan is a job that is not written yet. Zero values are unknown.
type Plan struct {
	// Tasks are those of the last stage. With Shuffled, they are what the last shuffle starts with.
	Tasks    int64
	Shuffled bool
	// Partitions is how many one write reaches, and Columns are their names.
	Partitions int64
	Columns    []string
	Every      time.Duration
	// Bytes is the size of one write in files, and ShuffleBytes in the shuffle before it.
	Bytes, ShuffleBytes, Rows int64
	Spark                     sparkmodel.Settings
	TargetSize                int64
	MaxDelay                  time.Duration
}

// Prediction is the most files that a job leaves, which is when every task has rows of every partition.
type Prediction struct {
	Pace
	// AverageSize is left out if the size of a write is not given.
	AverageSize int64 `json:"average_bytes,omitempty"`
	// TargetSize is the file size that the remedies aim at, and AdvisorySize the setting by which AQE would reach it.
	TargetSize   int64 `json:"target_bytes"`
	AdvisorySize int64 `json:"advisory_bytes"`
	// Shuffle is set if the job ends in one.
	Shuffle  *sparkmodel.Shuffle `json:"shuffle,omitempty"`
	Remedies []Remedy            `json:"remedies"`
	Notes    []string            `json:"notes,omitempty"`
}

// Predict does the arithmetic of a diagnosis for a planned job.
func Predict(plan Plan) *Prediction {
	j := plan.job()
	p := &Prediction{TargetSize: j.target, AdvisorySize: j.advisoryBytes(), Remedies: []Remedy{}}
	tasks := cmp.Or(plan.Tasks, plan.Spark.InitialTasks())
	shuffleBytes := cmp.Or(plan.ShuffleBytes, plan.Bytes)
	switch {
	case plan.Spark.OptimizeWrite:
		tasks = j.cutAt(j.dialect.optimizedSize) / j.partitions()
	case plan.Shuffled && shuffleBytes > 0:
		p.Shuffle = new(plan.Spark.Coalesce(tasks, shuffleBytes))
		tasks = p.Shuffle.To
	case plan.Shuffled && plan.Spark.Adaptive && plan.Spark.Coalescing:
		p.Notes = append(p.Notes, "AQE may coalesce the tasks; give --size to see how far.")
	}
	if p.Shuffle != nil && p.Shuffle.Target > 0 && plan.ShuffleBytes == 0 {
		p.Notes = append(p.Notes,
			"The shuffle is taken to be as large as the files. It is often larger; give --shuffle-size if you know it.")
	}
	if plan.Spark.MaxRecordsPerFile > 0 && plan.Rows == 0 {
		p.Notes = append(p.Notes, "maxRecordsPerFile may cut the files further; give --rows to see how far.")
	}
	j.files = plan.Spark.Files(sparkmodel.Job{Tasks: tasks, Partitions: j.partitions(), Rows: plan.Rows})
	p.Pace = Pace{
		Tasks: float64(tasks), Partitions: float64(j.partitions()), FilesPerWrite: float64(j.files),
		WritesPerDay: j.perDay, FilesPerDay: float64(j.files) * j.perDay,
	}
	p.AverageSize = plan.Bytes / j.files
	if p.AverageSize >= plan.TargetSize/8 {
		return p
	}
	if j.files > j.cutAt(j.target) {
		p.Remedies = j.forFanout()
	}
	if plan.Every > 0 && plan.Every <= frequentEvery {
		p.Remedies = append(j.slowerTriggers(), p.Remedies...)
	}
	return p
}

func (plan Plan) job() *job {
	partitions := max(1, plan.Partitions)
	j := &job{
		dialect:     dialects["delta"],
		partitioned: partitions > 1 || len(plan.Columns) > 0,
		loads: []load{
			{partitions, plan.Bytes / partitions},
		},
		rows:         plan.Rows,
		writes:       1,
		target:       plan.TargetSize,
		shuffleRatio: usualShuffleRatio,
		every:        plan.Every,
		perDay:       sparkmodel.WritesPerDay(plan.Every),
		maxDelay:     plan.MaxDelay,
		touched:      func(time.Duration) int64 { return partitions },
	}
	if plan.Bytes == 0 {
		j.rows = 0
	} else if plan.ShuffleBytes > 0 {
		j.shuffleRatio = ratio(plan.ShuffleBytes, plan.Bytes)
	}
	for _, column := range plan.Columns {
		j.columns = append(j.columns, schema.SparkPath(column))
	}
	if j.partitioned && len(j.columns) == 0 {
		j.columns = []string{"partition_column"}
	}
	return j
}
