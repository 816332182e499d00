package plan

import (
	"fmt"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// HistoryDepth is how many of the newest commits ChooseTarget looks at.
const HistoryDepth = 40

// Target is the size of the files to write, and why.
type Target struct {
	Size   int64  `json:"size"`
	Reason string `json:"reason"`
}

// ChooseTarget returns the requested size, else the table's own, else one that
// suits the table's size and history. Only the last needs tableBytes and history.
func ChooseTarget(requested int64, info *table.Info, tableBytes int64, history []table.Commit) Target {
	switch {
	case requested > 0:
		return Target{requested, "as requested"}
	case info.TargetSize > 0:
		return Target{info.TargetSize, "the table's own setting"}
	}
	writes, merges := countWrites(history[:min(len(history), HistoryDepth)])
	// Smaller files make merges cheaper. That matters if there are at least three, and they are 25% of the writes.
	if merges >= 3 && merges*4 >= writes {
		return Target{
			grow(32*units.MB, tableBytes, 10*units.GB, units.TB),
			fmt.Sprintf("%d of the last %d writes are merges, updates or deletes, which rewrite whole files", merges, writes),
		}
	}
	return Target{
		grow(256*units.MB, tableBytes, units.TB, 4*units.TB),
		"it suits an append-mostly table of " + units.FormatSize(tableBytes),
	}
}

func countWrites(history []table.Commit) (writes, merges int) {
	for _, commit := range history {
		if commit.Kind != table.Compacted && commit.Kind != table.Undone && commit.Kind != table.Other {
			writes++
		}
		if commit.Kind == table.Merged {
			merges++
		}
	}
	return writes, merges
}

// grow doubles size once for each of the steps that tableBytes has reached.
func grow(size, tableBytes int64, steps ...int64) int64 {
	for _, step := range steps {
		if tableBytes >= step {
			size *= 2
		}
	}
	return size
}
