package sweep

import (
	"fmt"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// mostNotes keeps a result short when there is a reason for each of thousands of files.
const mostNotes = 20

// tallies count the files that stay, by the reason.
type tallies map[string]*table.Tally

func (t tallies) add(reason string, entry store.Entry) {
	if t[reason] == nil {
		t[reason] = new(table.Tally)
	}
	t[reason].Add(entry)
}

func (t tallies) notes() (notes []string) {
	var more int64
	for i, reason := range slices.Sorted(maps.Keys(t)) {
		if i < mostNotes {
			notes = append(notes, fmt.Sprintf("left %s, because %s", t[reason], reason))
		} else {
			more += t[reason].Files
		}
	}
	if more > 0 {
		notes = append(notes, "left "+units.Plural(more, "more file")+" for such reasons")
	}
	return notes
}
