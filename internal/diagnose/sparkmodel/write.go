package sparkmodel

import (
	"math"
	"time"
)

// Job is a write whose rows are spread evenly over its tasks and the table's partitions.
type Job struct {
	Tasks, Partitions int64
	// Rows, if known, caps the files and lets MaxRecordsPerFile split them.
	Rows int64
}

// Files returns how many files one write leaves. Each task opens one for each partition that it has rows of.
func (s *Settings) Files(job Job) int64 {
	pairs := job.Tasks * job.Partitions
	if job.Rows == 0 {
		return pairs
	}
	if perPair := CeilDiv(job.Rows, pairs); s.MaxRecordsPerFile > 0 && perPair > s.MaxRecordsPerFile {
		return pairs * CeilDiv(perPair, s.MaxRecordsPerFile)
	}
	return Occupied(pairs, job.Rows)
}

// Occupied returns how many of some bins are expected to hold anything after items are hashed into them.
func Occupied(bins, items int64) int64 {
	share := -math.Expm1(float64(items) * math.Log1p(-1/float64(bins)))
	return int64(math.Round(float64(bins) * share))
}

// WritesPerDay turns the time between writes into a rate. It is 0 for no interval.
func WritesPerDay(every time.Duration) float64 {
	if every <= 0 {
		return 0
	}
	return float64(24*time.Hour) / float64(every)
}
