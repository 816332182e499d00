package table

import (
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
)

const maxExamples = 5

// Tally sums up a set of files.
type Tally struct {
	Files, Bytes int64
	// Examples are the first few paths, in order.
	Examples []string
}

// Add counts a file.
func (t *Tally) Add(entry store.Entry) {
	t.Files++
	t.Bytes += entry.Size
	position, _ := slices.BinarySearch(t.Examples, entry.Path)
	if position < maxExamples {
		t.Examples = slices.Insert(t.Examples, position, entry.Path)
		t.Examples = t.Examples[:min(len(t.Examples), maxExamples)]
	}
}

// String spells a tally that is not empty, as in "2 files (3 KB), such as /t/a".
func (t Tally) String() string {
	return fmt.Sprintf("%s (%s), such as %s", units.Plural(t.Files, "file"), units.FormatSize(t.Bytes), t.Examples[0])
}
