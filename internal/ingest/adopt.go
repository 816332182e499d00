package ingest

import (
	"slices"

	"github.com/desilt/desilt/internal/ingest/ledger"
)

// adoptEntries records the source in the entries of listed files that lack one, as those of version 1 do, so that
// they can be followed to any name. It adds one such file to those pending, so that there is a commit to do it.
func (r *run) adoptEntries(source *listing, pending []*file) []*file {
	var adopted *file
	for _, f := range source.files {
		if f.prior.Source != ledger.UnknownSource || f.source == ledger.UnknownSource || !f.loaded() {
			continue
		}
		if _, moved := r.changes[f.key]; moved {
			continue
		}
		f.taken = f.prior
		f.taken.Source = f.source
		r.changes[f.key] = change{before: f.prior, after: f.taken}
		adopted = f
	}
	if adopted == nil || slices.Contains(pending, adopted) {
		return pending
	}
	adopted.touched = true
	return append(pending, adopted)
}
