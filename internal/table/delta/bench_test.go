package delta

import (
	"io"
	"os"
	"testing"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

func benchTable(b *testing.B) *Table {
	dir := os.Getenv("DESILT_BENCH_TABLE")
	if dir == "" {
		b.Skip("set DESILT_BENCH_TABLE to a table from bench/make.py")
	}
	return Open(local.New(), dir, Options{})
}

func BenchmarkFiles(b *testing.B) {
	for name, scan := range map[string]table.Scan{"summary": {Summary: true}, "full": {}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := must(benchTable(b).Snapshot(b.Context()))
				if err := s.Files(b.Context(), scan, func(*table.File) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkWriteRemoves(b *testing.B) {
	tbl := benchTable(b)
	var replacement table.Replacement
	positions := map[string]int{}
	for _, f := range filesOf(b, tbl, table.Scan{}) {
		if _, known := positions[f.Partition.Key]; !known {
			positions[f.Partition.Key] = len(replacement.Rewrites)
			replacement.Rewrites = append(replacement.Rewrites, table.Rewrite{})
		}
		rewrite := &replacement.Rewrites[positions[f.Partition.Key]]
		rewrite.Removed = append(rewrite.Removed, f)
	}
	for b.Loop() {
		if err := must(tbl.latest.draftReplacement(replacement, nil)).write(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
