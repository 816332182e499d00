package health

import (
	"fmt"

	"github.com/desilt/desilt/internal/base/units"
)

// Thresholds say when a table deserves an alert.
type Thresholds struct {
	// SmallFile is the size under which a file, or a large table's average file, is small.
	SmallFile units.Size `yaml:"small-file"`
	// LargeTable is the size over which a small average raises an alert.
	LargeTable units.Size `yaml:"large-table"`
	// PartitionFiles is the most files that a partition should have.
	PartitionFiles int64 `yaml:"partition-files"`
	// PartitionedTable is the least size at which a table should be partitioned.
	PartitionedTable units.Size `yaml:"partitioned-table"`
}

// DefaultThresholds returns the thresholds that hold unless the user sets others.
func DefaultThresholds() Thresholds {
	return Thresholds{
		SmallFile:        32 * units.MB,
		LargeTable:       10 * units.GB,
		PartitionFiles:   1000,
		PartitionedTable: units.GB,
	}
}

// The kinds of alert.
const (
	SmallAverage     = "small-files"
	CrowdedPartition = "crowded-partition"
	SmallPartitioned = "small-partitioned-table"
	OverDirectLake   = "direct-lake-limit"
	MissingFile      = "missing-file"
)

// Alert is a threshold that a table has crossed.
type Alert struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// alerts lists the thresholds that a report crosses. A filtered report covers only part of
// the table, so it never says that the table is too small for partitions.
func (t Thresholds) alerts(r *Report, filtered bool) []Alert {
	alerts := []Alert{}
	raise := func(kind, format string, args ...any) {
		alerts = append(alerts, Alert{kind, fmt.Sprintf(format, args...)})
	}
	if r.Bytes > int64(t.LargeTable) && r.AverageSize < int64(t.SmallFile) {
		raise(SmallAverage, "files average %s, under %s, in a table of %s",
			units.FormatSize(r.AverageSize), t.SmallFile, units.FormatSize(r.Bytes))
	}
	crowded, worst := t.crowded(r)
	switch {
	case crowded > 0 && len(worst.Values) == 0:
		raise(CrowdedPartition, "%s in one partition, over %s", units.Plural(worst.Files, "file"),
			units.FormatCount(t.PartitionFiles))
	case crowded > 0:
		raise(CrowdedPartition, "%s with over %s; %s has %s", units.Plural(crowded, "partition"),
			units.Plural(t.PartitionFiles, "file"), worst.Label(), units.FormatCount(worst.Files))
	}
	if len(r.PartitionColumns) > 0 && r.Files > 0 && r.Bytes < int64(t.PartitionedTable) && !filtered {
		raise(SmallPartitioned, "partitioned, but only %s in all; under %s a table is better left whole",
			units.FormatSize(r.Bytes), t.PartitionedTable)
	}
	if r.DirectLake != nil {
		for _, limit := range r.DirectLake.Limits {
			if limit.Headroom < 0 {
				raise(OverDirectLake, "%s %s, over Direct Lake's limit of %s on %s",
					units.FormatCount(limit.Used), limit.Of, units.FormatCount(limit.Limit), r.DirectLake.Capacity)
			}
		}
	}
	return alerts
}

func (t Thresholds) crowded(r *Report) (count int, worst *Partition) {
	for i := range r.Partitions {
		if p := &r.Partitions[i]; p.Files > t.PartitionFiles {
			count++
			if worst == nil || p.Files > worst.Files {
				worst = p
			}
		}
	}
	return count, worst
}
