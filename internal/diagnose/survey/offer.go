package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/table"
)

// Commands says how the commands that are offered to the user will reach a table.
type Commands struct {
	// Access are the flags that reached it this time.
	Access []string
	// Open opens it as compact would with --out and --folder-commits.
	Open func(ctx context.Context, name, out string, folderCommits bool) (table.Table, error)
}

// offer finds the flags with which compact is permitted, by asking the table.
func (s *surveyor) offer(ctx context.Context) causes.Offer {
	offer := causes.Offer{Table: s.table.Name(), Access: s.Commands.Access}
	if s.Where != "" {
		offer.Selection = append(offer.Selection, "--where", s.Where)
	}
	if s.TargetSize > 0 {
		offer.Selection = append(offer.Selection, "--target-size", exactSize(s.TargetSize))
	}
	var err error
	if _, isFolder := s.table.(table.Unlogged); isFolder {
		out := strings.TrimSuffix(s.snapshot.Info().Location, "/") + "_compacted"
		offer.Selection = append(offer.Selection, "--out", out)
		offer.Caution = "It writes a copy, since a plain folder's files cannot be swapped atomically."
		err = s.permitWith(ctx, out, false)
	} else {
		err = s.snapshot.Permit(ctx, table.Compact)
		if err != nil && s.permitWith(ctx, "", true) == nil {
			offer.Access = slices.Concat(offer.Access, []string{"--folder-commits"})
			offer.Caution = "The table has no catalog, so run it only while nothing else writes."
			err = nil
		}
	}
	if err != nil {
		offer.Refusal = err.Error()
	}
	return offer
}

func (s *surveyor) permitWith(ctx context.Context, out string, folderCommits bool) error {
	if s.Commands.Open == nil {
		return s.snapshot.Permit(ctx, table.Compact)
	}
	t, err := s.Commands.Open(ctx, s.table.Name(), out, folderCommits)
	if err != nil {
		return err
	}
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return err
	}
	return snapshot.Permit(ctx, table.Compact)
}

func exactSize(size int64) string {
	if size%units.MB == 0 {
		return fmt.Sprintf("%dMB", size/units.MB)
	}
	return fmt.Sprint(size)
}
