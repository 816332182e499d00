// Package sparkmodel repeats the arithmetic by which Spark cuts reads into tasks,
// coalesces shuffles and so decides how many files a write leaves.
package sparkmodel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
)

// The names of the settings that the model knows.
const (
	DefaultParallelism = "spark.default.parallelism"
	LeafParallelism    = "spark.sql.leafNodeDefaultParallelism"
	MaxPartitionBytes  = "spark.sql.files.maxPartitionBytes"
	OpenCost           = "spark.sql.files.openCostInBytes"
	MinReadTasks       = "spark.sql.files.minPartitionNum"
	MaxReadTasks       = "spark.sql.files.maxPartitionNum"
	MaxRecordsPerFile  = "spark.sql.files.maxRecordsPerFile"
	ShufflePartitions  = "spark.sql.shuffle.partitions"
	Adaptive           = "spark.sql.adaptive.enabled"
	AdvisorySize       = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
	Coalescing         = "spark.sql.adaptive.coalescePartitions.enabled"
	ParallelismFirst   = "spark.sql.adaptive.coalescePartitions.parallelismFirst"
	InitialPartitions  = "spark.sql.adaptive.coalescePartitions.initialPartitionNum"
	MinPartitions      = "spark.sql.adaptive.coalescePartitions.minPartitionNum"
	MinPartitionSize   = "spark.sql.adaptive.coalescePartitions.minPartitionSize"
	OptimizeWrite      = "spark.databricks.delta.optimizeWrite.enabled"
)

// DefaultCores is the size of cluster that is assumed when none is given.
const DefaultCores = 8

// MaxCount bounds counts of tasks and partitions, as Spark does, so that their products fit in 64 bits.
const MaxCount = 1<<31 - 1

// Settings are Spark's settings of the same names. A count of 0 is unset.
type Settings struct {
	DefaultParallelism, LeafParallelism  int64
	MaxPartitionBytes, OpenCost          int64
	MinReadTasks, MaxReadTasks           int64
	MaxRecordsPerFile                    int64
	ShufflePartitions, InitialPartitions int64
	AdvisorySize, MinPartitionSize       int64
	MinPartitions                        int64
	Adaptive, Coalescing                 bool
	ParallelismFirst, OptimizeWrite      bool
}

// Defaults returns the settings of Spark 3.2 to 4.1 on DefaultCores.
func Defaults() Settings {
	return Settings{
		DefaultParallelism: DefaultCores,
		MaxPartitionBytes:  128 * units.MB, OpenCost: 4 * units.MB,
		ShufflePartitions: 200, AdvisorySize: 64 * units.MB, MinPartitionSize: units.MB,
		Adaptive: true, Coalescing: true, ParallelismFirst: true,
	}
}

// Configure lays a user's cores, if not 0, and settings over the defaults. It
// returns the settings that play no part in the model.
func Configure(cores int64, conf map[string]string) (s Settings, ignored []string, err error) {
	s = Defaults()
	if cores < 0 || cores > MaxCount {
		return s, nil, failure.Usagef("the number of cores must be from 1 to %d, not %d", MaxCount, cores)
	}
	if _, nameless := conf[""]; nameless {
		return s, nil, failure.Usagef("a Spark setting needs a name and a value, as in spark.sql.shuffle.partitions=64")
	}
	s.DefaultParallelism = cmp.Or(cores, s.DefaultParallelism)
	ignored, err = s.Apply(conf)
	if err != nil {
		return s, nil, failure.Usagef("%w", err)
	}
	return s, ignored, nil
}

// Apply sets all that it can. It returns the settings that play no part in the model.
func (s *Settings) Apply(conf map[string]string) (ignored []string, err error) {
	setters := s.setters()
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		set, known := setters[key]
		if !known {
			ignored = append(ignored, key)
		} else if problem := set(strings.TrimSpace(conf[key])); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", key, problem))
		}
	}
	return ignored, err
}

func (s *Settings) setters() map[string]func(string) error {
	return map[string]func(string) error{
		DefaultParallelism: count(&s.DefaultParallelism, 1),
		LeafParallelism:    count(&s.LeafParallelism, 1),
		MaxPartitionBytes:  size(&s.MaxPartitionBytes, 1),
		OpenCost:           size(&s.OpenCost, 0),
		MinReadTasks:       count(&s.MinReadTasks, 1),
		MaxReadTasks:       count(&s.MaxReadTasks, 1),
		MaxRecordsPerFile:  count(&s.MaxRecordsPerFile, 0),
		ShufflePartitions:  count(&s.ShufflePartitions, 1),
		Adaptive:           flag(&s.Adaptive),
		AdvisorySize:       size(&s.AdvisorySize, 1),
		Coalescing:         flag(&s.Coalescing),
		ParallelismFirst:   flag(&s.ParallelismFirst),
		InitialPartitions:  count(&s.InitialPartitions, 1),
		MinPartitions:      count(&s.MinPartitions, 1),
		MinPartitionSize:   size(&s.MinPartitionSize, 1),
		OptimizeWrite:      flag(&s.OptimizeWrite),
	}
}

func count(target *int64, least int64) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > MaxCount {
			return fmt.Errorf("%q is not a whole number from %d to %d", text, least, MaxCount)
		}
		*target = n
		return nil
	}
}

func size(target *int64, least int64) func(string) error {
	return func(text string) error {
		n, err := units.ParseSize(text)
		if err != nil || n < least || n > units.TB {
			return fmt.Errorf("%q is not a size from %d B to 1 TB, such as 128m", text, least)
		}
		*target = n
		return nil
	}
}

func flag(target *bool) func(string) error {
	return func(text string) error {
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		*target = strings.EqualFold(text, "true")
		return nil
	}
}

// CeilDiv divides a count by a positive one, rounding up.
func CeilDiv(a, b int64) int64 { return a/b + min(1, a%b) }
