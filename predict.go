package desilt

import (
	"context"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// PredictOptions describe a Spark job. Zero values are unknown.
type PredictOptions struct {
	// Tasks is the number in the last stage. Without it, or with a
	// spark.sql.adaptive setting, the job ends in a shuffle that AQE may coalesce.
	Tasks int64
	// Partitions is how many of the table's partitions one write reaches, and PartitionBy their columns.
	Partitions  int64
	PartitionBy []string
	// Every is the time between writes.
	Every time.Duration
	// Size is the bytes of one write as files, and ShuffleSize in the shuffle before it.
	Size, ShuffleSize int64
	// Rows is the number in one write.
	Rows int64
	// Cores and Spark give the size and the settings of the cluster.
	Cores int64
	Spark map[string]string
	// TargetSize and MaxDelay shape the remedies, as in WhyOptions.
	TargetSize int64
	MaxDelay   time.Duration
}

var predictions = mirror.New[causes.Prediction, PredictResult]()

// PredictResult is the most files that a job leaves, and how to leave fewer.
// A job leaves that many when every task has rows of every partition.
type PredictResult struct {
	Pace
	// AverageSize is that of the files, or 0 if the size of a write is not given.
	AverageSize int64 `json:"average_bytes,omitempty"`
	// TargetSize is the file size that the remedies aim at.
	TargetSize int64 `json:"target_bytes"`
	// AdvisorySize is the advisoryPartitionSizeInBytes with which Spark would reach TargetSize.
	AdvisorySize int64 `json:"advisory_bytes"`
	// Shuffle is set if the job ends in one.
	Shuffle  *Shuffle `json:"shuffle,omitempty"`
	Remedies []Remedy `json:"remedies"`
	Notes    []string `json:"notes,omitempty"`
}

// Shuffle is what Spark's adaptive query execution (AQE) makes of a shuffle.
type Shuffle struct {
	// From counts the shuffle's partitions, and To the tasks that they become.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Target is the size that AQE fills partitions to, or 0 if it is off.
	Target int64 `json:"target_bytes"`
	// Setting is the one that keeps the count from falling further, and Reason says how.
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
}

// Predict works out the files of a job that is not written yet. It reads nothing.
func Predict(_ context.Context, options PredictOptions) (*PredictResult, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	settings, ignored, err := sparkmodel.Configure(options.Cores, options.Spark)
	if err != nil {
		return nil, err
	}
	result := causes.Predict(causes.Plan{
		Tasks:        options.Tasks,
		Shuffled:     options.endsInShuffle(),
		Partitions:   options.Partitions,
		Columns:      options.PartitionBy,
		Every:        options.Every,
		Bytes:        options.Size,
		ShuffleBytes: options.ShuffleSize,
		Rows:         options.Rows,
		Spark:        settings,
		TargetSize:   plan.ChooseTarget(options.TargetSize, &table.Info{}, 0, nil).Size,
		MaxDelay:     options.MaxDelay,
	})
	for _, key := range ignored {
		result.Notes = append(result.Notes, key+" plays no part in the prediction.")
	}
	return predictions.Public(result), nil
}

func (o PredictOptions) endsInShuffle() bool {
	for key := range o.Spark {
		if strings.HasPrefix(key, "spark.sql.adaptive.") {
			return true
		}
	}
	return o.Tasks == 0 || o.ShuffleSize > 0
}

func (o PredictOptions) check() error {
	const maxSize = 1 << 55 // 32 PB
	switch {
	case min(o.Tasks, o.Partitions, o.Size, o.ShuffleSize, o.Rows, o.TargetSize) < 0, min(o.Every, o.MaxDelay) < 0:
		return failure.Usagef("counts, sizes and intervals must not be negative")
	case max(o.Tasks, o.Partitions) > sparkmodel.MaxCount, max(o.Size, o.ShuffleSize, o.Rows, o.TargetSize) > maxSize:
		return failure.Usagef("at most %d tasks or partitions and 32 PB can be predicted", sparkmodel.MaxCount)
	case o.MaxDelay != 0 && o.MaxDelay < time.Second:
		return failure.Usagef("the delay must be at least 1s")
	}
	return nil
}
