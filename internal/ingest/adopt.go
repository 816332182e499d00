package ingest

import (
	"slices"

	"github.com/desilt/desilt/internal/ingest/ledger"
)

// adoptEntries completes the entries of listed files that an older ledger wrote, so that they can be followed to any
// name. It adds one such file to those pending, so that there is a commit to do it.
func (r *run) adoptEntries(source *listing, pending []*file) []*file {
	var adopted *file
	for _, f := range source.files {
		complete := f.prior.Source != ledger.UnknownSource && (f.prior.Series != 0 || r.Source.onDisk())
		if complete || f.source == ledger.UnknownSource || !f.loaded() {
			continue
		}
		if _, moved := r.changes[f.key]; moved {
			continue
		}
		f.taken = f.named(f.prior)
		r.changes[f.key] = change{before: f.prior, after: f.taken}
		adopted = f
	}
	if adopted == nil || slices.Contains(pending, adopted) {
		return pending
	}
	adopted.touched = true
	return append(pending, adopted)
}
