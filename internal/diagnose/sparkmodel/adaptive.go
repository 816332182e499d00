package sparkmodel

import (
	"cmp"
	"fmt"

	"github.com/desilt/desilt/internal/base/units"
)

// Shuffle is what adaptive query execution (AQE) makes of a shuffle.
type Shuffle struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Target is the size that AQE fills partitions to, or 0 if it is off.
	Target int64 `json:"target_bytes"`
	// Setting is the one that keeps the count from falling further.
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
}

// InitialTasks returns the number of partitions that a shuffle starts with.
func (s *Settings) InitialTasks() int64 {
	if s.Adaptive && s.Coalescing {
		return cmp.Or(s.InitialPartitions, s.ShufflePartitions)
	}
	return s.ShufflePartitions
}

// Coalesce predicts a shuffle whose bytes are spread evenly over its partitions.
func (s *Settings) Coalesce(partitions, bytes int64) Shuffle {
	shuffle := Shuffle{From: partitions, To: partitions}
	switch {
	case !s.Adaptive:
		shuffle.Setting = Adaptive
		shuffle.Reason = "AQE is off"
	case !s.Coalescing:
		shuffle.Setting = Coalescing
		shuffle.Reason = "AQE's coalescing is off"
	default:
		shuffle.Target, shuffle.Setting, shuffle.Reason = s.target(bytes)
		shuffle.To = s.groups(partitions, max(1, CeilDiv(bytes, partitions)), shuffle.Target)
	}
	return shuffle
}

func (s *Settings) target(bytes int64) (target int64, setting, reason string) {
	keep := s.MinPartitions
	setting = MinPartitions
	if keep == 0 && s.ParallelismFirst {
		keep = s.DefaultParallelism
		setting = ParallelismFirst
	}
	share := CeilDiv(bytes, max(1, keep))
	target = max(s.MinPartitionSize, min(s.AdvisorySize, share))
	switch {
	case keep > 1 && target < min(s.AdvisorySize, bytes):
		return target, setting, fmt.Sprintf("keeping %s busy lowers the target from %s to %s",
			units.Plural(keep, "task"), units.FormatSize(s.AdvisorySize), units.FormatSize(target))
	case s.MinPartitionSize > s.AdvisorySize:
		return target, MinPartitionSize, "partitions are filled to " + units.FormatSize(target)
	}
	return target, AdvisorySize, "partitions are filled up to " + units.FormatSize(s.AdvisorySize)
}

// groups counts the runs of neighbours that fit the target. A run under the
// minimum size goes on growing, and a last one joins the run before it.
func (s *Settings) groups(partitions, each, target int64) int64 {
	run := max(1, target/each, CeilDiv(s.MinPartitionSize, each))
	groups := partitions / run
	if groups == 0 || partitions%run*each >= s.MinPartitionSize {
		groups++
	}
	return groups
}
