package deletes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

type position struct {
	Path string `parquet:"file_path,id(2147483546)"`
	Pos  int64  `parquet:"pos,id(2147483545)"`
}

func positionsIn(files [][]position, target string) (rows []uint64) {
	for _, p := range slices.Concat(files...) {
		if p.Path == target {
			rows = append(rows, uint64(p.Pos))
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func TestAnInputHasThePositionsOfItsPartOfARun(t *testing.T) {
	const files, targets, rows = 8, 5, 30
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		// No input has the first file, so it must not be read.
		run := &table.DeleteRun{Files: []*table.Delete{{Kind: table.PositionDeletes, Path: "missing", Size: 100}}}
		contents := make([][]position, files)
		for place := 1; place < files; place++ {
			for range 1 + random.IntN(6) {
				contents[place] = append(contents[place], position{fmt.Sprint(random.IntN(targets)), random.Int64N(rows)})
			}
			data := encode(t, contents[place])
			run.Files = append(run.Files, &table.Delete{Kind: table.PositionDeletes, Path: save(t, data), Size: int64(len(data))})
		}
		resolver := NewResolver(local.New(), &table.Layout{})

		for range 12 {
			d := run.From(1 + random.IntN(files-1))
			d.Target = fmt.Sprint(random.IntN(targets + 1))
			got := resolve(t, resolver, make([]row, rows), d)
			if want := positionsIn(contents[d.First:], d.Target); !slices.Equal(got, want) {
				t.Fatalf("seed %d: from place %d, %s loses the rows %v, want %v", seed, d.First, d.Target, got, want)
			}
		}
	}
}
