package desilt

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// PredictOptions describes a Spark job. Zero values are unknown.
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
	Rows              int64
	Cores             int64
	Spark             map[string]string
	// TargetSize and MaxDelay shape the remedies, as in WhyOptions.
	TargetSize int64
	MaxDelay   time.Duration
}

// PredictResult is the most files that a job leaves, and how to leave fewer.
type PredictResult = causes.Prediction

// Predict works out the files of a job that is not written yet. It reads nothing.
func Predict(_ context.Context, options PredictOptions) (*PredictResult, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	settings, ignored, err := sparkmodel.Configure(options.Cores, options.Spark)
	if err != nil {
		return nil, err
	}
	adaptive := slices.ContainsFunc(slices.Collect(maps.Keys(options.Spark)),
		func(key string) bool { return strings.HasPrefix(key, "spark.sql.adaptive.") })
	result := causes.Predict(causes.Plan{
		Tasks: options.Tasks, Shuffled: options.Tasks == 0 || adaptive || options.ShuffleSize > 0,
		Partitions: options.Partitions, Columns: options.PartitionBy, Every: options.Every,
		Bytes: options.Size, ShuffleBytes: options.ShuffleSize, Rows: options.Rows, Spark: settings,
		TargetSize: plan.ChooseTarget(options.TargetSize, &table.Info{}, 0, nil).Size, MaxDelay: options.MaxDelay,
	})
	for _, key := range ignored {
		result.Notes = append(result.Notes, key+" plays no part in the prediction.")
	}
	return result, nil
}

func (o PredictOptions) check() error {
	const most = 1 << 55
	switch {
	case min(o.Tasks, o.Partitions, o.Size, o.ShuffleSize, o.Rows, o.TargetSize, int64(o.Every), int64(o.MaxDelay)) < 0:
		return failure.Usagef("counts, sizes and intervals must not be negative")
	case max(o.Tasks, o.Partitions) > sparkmodel.MaxCount || max(o.Size, o.ShuffleSize, o.Rows, o.TargetSize) > most:
		return failure.Usagef("at most %d tasks or partitions and 32 PB can be predicted", sparkmodel.MaxCount)
	case cmp.Or(o.MaxDelay, time.Second) < time.Second:
		return failure.Usagef("the delay must be at least 1s")
	}
	return nil
}
