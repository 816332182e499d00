package ingest

import (
	"context"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

const (
	autoCompactProperty = "delta.autoOptimize.autoCompact"
	// autoCompactFiles is how many small files a partition gathers before they are merged, as in Spark.
	autoCompactFiles = 50
)

// tidy compacts the partitions just written, if the table asks for that. The rows are safe either way.
func (r *run) tidy(ctx context.Context, b *batch) {
	setting := strings.ToLower(identifier.Lookup(r.info.Properties, autoCompactProperty))
	on, _ := strconv.ParseBool(setting)
	wanted := on || setting == "auto" || setting == "legacy"
	if !wanted || len(b.written) == 0 {
		return
	}
	written := map[string]bool{}
	for _, files := range b.written {
		written[files.Partition.Key] = true
	}
	result, err := compact.Run(ctx, r.table, compact.Request{
		Keep:      func(p *table.Partition) bool { return written[p.Key] },
		Policy:    plan.Policy{TargetSize: r.TargetSize, MinFiles: autoCompactFiles},
		Unordered: true, Codec: r.Codec,
	}, compact.Options{Memory: r.Memory, TempDir: r.TempDir})
	if result != nil {
		r.result.FilesCompacted += result.FilesRemoved
	}
	if err != nil {
		r.warn("the rows are committed, but automatic compaction failed: " + err.Error())
	}
}
