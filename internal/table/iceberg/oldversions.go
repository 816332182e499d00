package iceberg

import (
	"context"
	"strings"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
)

// deleteOldVersions removes the metadata files that a confirmed commit on s dropped from the metadata log, if the
// table asks for that. What it cannot remove is left for vacuum.
func (s *snapshot) deleteOldVersions(ctx context.Context) {
	wanted := strings.EqualFold(s.Properties["write.metadata.delete-after-commit.enabled"], "true")
	gc, gcIsSet := s.Properties["gc.enabled"]
	if !wanted || gcIsSet && !strings.EqualFold(gc, "true") || !catalog.WritesMetadata(s.owner.handle) {
		return
	}
	newest := s.owner.newest.Load()
	logged := map[string]bool{store.Canonical(newest.File): true}
	for _, entry := range newest.Metadata.MetadataLog {
		logged[store.Canonical(entry.File)] = true
	}
	var dropped []string
	for _, entry := range s.MetadataLog {
		// A copy's log names the original's files, which lie elsewhere.
		if !logged[store.Canonical(entry.File)] && IsVersion(entry.File) && within(entry.File, s.Dir("metadata")) {
			dropped = append(dropped, store.LocalPath(entry.File))
		}
	}
	ctx, cancel := interrupt.WithGrace(ctx)
	defer cancel()
	s.store.Delete(ctx, dropped)
}
