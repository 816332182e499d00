package eventlog

import (
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// longestCommit is how long after its query a write may be committed.
const longestCommit = 10 * time.Minute

// Table is what shows that a write went to a table.
type Table interface {
	Location() string
	// EachWrite visits the time and the rows of each write that the table has. rows is negative if unknown.
	EachWrite(visit func(at time.Time, rows int64))
}

// Into keeps the writes that went to one table. Where a plan names no path, as in Delta and
// Iceberg, each commit is paired with the last query before it that wrote as many rows.
func Into(t Table, writes []Write) []Write {
	location := connect.Resolve(t.Location()) + "/"
	var named []Write
	for _, w := range writes {
		if w.namesPath() && strings.HasPrefix(connect.Resolve(store.Canonical(w.Target))+"/", location) {
			named = append(named, w)
		}
	}
	// A folder does not know its writes' rows, so pairing would add other tables' writes to those that name it.
	if len(named) > 0 {
		return named
	}
	return pairedWithCommits(t, writes)
}

func pairedWithCommits(t Table, writes []Write) []Write {
	paired := make([]bool, len(writes))
	byRows := map[int64][]int{}
	const anyRows = -1
	for i, w := range writes {
		if !w.namesPath() {
			byRows[w.Rows] = append(byRows[w.Rows], i)
			byRows[anyRows] = append(byRows[anyRows], i)
		}
	}
	t.EachWrite(func(at time.Time, rows int64) {
		last := -1
		for _, i := range byRows[max(rows, anyRows)] {
			if writes[i].started.After(at) {
				break
			}
			last = i
		}
		if last >= 0 && (writes[last].ended.IsZero() || at.Sub(writes[last].ended) <= longestCommit) {
			paired[last] = true
		}
	})
	kept := []Write{}
	for i, w := range writes {
		if paired[i] {
			kept = append(kept, w)
		}
	}
	return kept
}

func (w *Write) namesPath() bool { return strings.Contains(w.Target, "/") }

// Judge marks the writes that fewer tasks would not improve, and takes the advice out of their reasons.
func Judge(writes []Write, smallSize int64, tableIsFine bool) {
	for i := range writes {
		w := &writes[i]
		w.Fine = tableIsFine || w.Tasks <= 1 || w.Bytes/max(w.Files, w.Tasks) >= smallSize
		if w.Fine {
			w.Reason, _, _ = strings.Cut(w.Reason, adviceMark)
		}
	}
}

// adviceMark parts a reason from the advice that follows it.
const adviceMark = "; "
