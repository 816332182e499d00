package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/layout"
	"github.com/desilt/desilt/internal/table"
)

const clusterFlag = "--cluster-by"

// clustering says, by format, how compact's clusterFlag orders rows, and whether it keeps the partitions.
var clustering = map[string]struct {
	curve           table.Curve
	keepsPartitions bool
}{
	"delta":   {curve: table.Hilbert},
	"iceberg": {curve: table.Linear, keepsPartitions: true},
}

// orderFlag returns the flag of compact that orders a table's rows within its partitions, and that order's curve.
func orderFlag(info *table.Info) (string, table.Curve) {
	how, clusters := clustering[info.Format]
	if clusters && (how.keepsPartitions || len(info.PartitionColumns) == 0) {
		return clusterFlag, how.curve
	}
	return "--zorder", table.ZOrder
}

// adviseLayout returns nil if no query reads the table. A sample that cannot be read costs only a note.
func (s *surveyor) adviseLayout(ctx context.Context, report *health.Report) *layout.Advice {
	info := s.snapshot.Info()
	reads := layout.ReadsOf(s.Queries, s.table.Name(), info)
	if len(reads) == 0 || info.NonParquet != "" {
		return nil
	}
	flag, curve := orderFlag(info)
	source, err := s.layoutSource(ctx, report.TargetSize)
	var advice *layout.Advice
	if err == nil {
		advice, err = layout.Advise(ctx, source, curve, reads)
	}
	if err != nil {
		report.Notes = append(report.Notes, fmt.Sprintf("No order can be recommended: %v", err))
		return nil
	}
	if advice.Note != "" {
		report.Notes = append(report.Notes, advice.Note)
	}
	if len(advice.ClusterBy) == 0 {
		return advice
	}
	offer := s.offer(ctx)
	if offer.Refusal != "" {
		report.Notes = append(report.Notes, "Desilt cannot apply the recommended order: "+offer.Refusal)
		return advice
	}
	if flag == clusterFlag {
		offer = offer.WholeTable()
	}
	advice.Command = offer.Command("compact", flag, advice.Keys)
	return advice
}

func (s *surveyor) layoutSource(ctx context.Context, targetSize int64) (layout.Source, error) {
	source := layout.Source{Store: s.table.Store(), Schema: s.snapshot.Info().Schema, TargetSize: targetSize}
	source.Bounds, _ = s.snapshot.(table.BoundsKeeper)
	var err error
	source.Layout, err = s.snapshot.Layout(ctx)
	if err != nil {
		return source, err
	}
	position := map[string]int{}
	err = s.snapshot.Files(ctx, table.Scan{Keep: s.request.Keep}, func(file *table.File) error {
		if file.Pinned != "" {
			return nil
		}
		at, seen := position[file.Partition.Key]
		if !seen {
			at = len(source.Partitions)
			position[file.Partition.Key] = at
			source.Partitions = append(source.Partitions, nil)
		}
		source.Partitions[at] = append(source.Partitions[at], *file)
		return nil
	})
	for _, files := range source.Partitions {
		slices.SortStableFunc(files, func(a, b table.File) int {
			return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Modified, b.Modified))
		})
	}
	return source, err
}
