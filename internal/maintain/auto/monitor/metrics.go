package monitor

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/maintain/auto"
)

// collector reads the status at each scrape, so a table that is gone has no series.
type collector struct{ service Service }

// Describe describes nothing, which tells the registry that the series vary.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.service.Status()
	all := series{out: out}
	all.put("cycles_total", "Cycles that have ended.", float64(status.Cycles))
	all.put("tables", "Tables under the roots.", float64(len(status.Tables)))
	if status.Cycles > 0 {
		all.put("last_cycle_timestamp_seconds", "When the last cycle ended.", float64(status.CycleEnded.Unix()))
		all.put("last_cycle_duration_seconds", "How long the last cycle took.", status.CycleSeconds)
	}
	for _, t := range status.Tables {
		s := all.with("table", t.Table)
		s.putWork(&t)
		for action, count := range t.Failures {
			byAction := s.with("action", string(action))
			byAction.put("table_failures", "Attempts that have failed or been refused in a row.", float64(count))
		}
		if t.Findings.Report != nil {
			s.putHealth(t.Findings.Report)
		}
	}
}

// series makes metrics that share some labels.
type series struct {
	out           chan<- prometheus.Metric
	names, values []string
}

func (s series) with(name, value string) series {
	return series{
		out:    s.out,
		names:  append(slices.Clone(s.names), name),
		values: append(slices.Clone(s.values), strings.ToValidUTF8(value, "\uFFFD")),
	}
}

func (s series) put(name, help string, value float64) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	description := prometheus.NewDesc("desilt_"+name, help, s.names, nil)
	s.out <- prometheus.MustNewConstMetric(description, kind, value, s.values...)
}

func (s series) putWork(t *auto.TableStatus) {
	s.put("compacted_files_total", "Files that compaction replaced.", float64(t.FilesRemoved))
	s.put("written_files_total", "Files that compaction wrote.", float64(t.FilesAdded))
	s.put("written_bytes_total", "Bytes that compaction wrote.", float64(t.BytesAdded))
	s.put("analyzed_files_total", "Files that were given statistics.", float64(t.FilesAnalyzed))
	s.put("vacuumed_files_total", "Files that vacuum deleted.", float64(t.FilesDeleted))
	s.put("vacuumed_bytes_total", "Bytes that vacuum deleted.", float64(t.BytesDeleted))
	s.put("checkpoints_total", "Checkpoints and merges of manifests.", float64(t.Checkpoints))
	s.put("table_deferred_bytes",
		"Bytes to rewrite that did not fit in the last cycle's budget.", float64(t.DeferredBytes))
}

func (s series) putHealth(r *health.Report) {
	var most int64
	for i := range r.Partitions {
		most = max(most, r.Partitions[i].SmallFiles)
	}
	s.put("table_files", "Live data files.", float64(r.Files))
	s.put("table_bytes", "Size of the live data files.", float64(r.Bytes))
	s.put("table_small_files", "Files under the health threshold.", float64(r.SmallFiles))
	s.put("table_worst_partition_small_files", "The most small files in one partition.", float64(most))
	s.put("table_harm", "File opens that a full scan wastes.", float64(r.Harm))
	seen := map[string]bool{}
	for _, alert := range r.Alerts {
		if !seen[alert.Kind] {
			s.with("kind", alert.Kind).put("table_alert", "A health alert that is raised.", 1)
		}
		seen[alert.Kind] = true
	}
}
