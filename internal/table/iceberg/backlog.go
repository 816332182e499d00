package iceberg

import (
	"context"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// manyManifests is the default of commit.manifest.min-count-to-merge.
const manyManifests = 100

// CheckpointDue implements table.Logged.
func (t *Table) CheckpointDue(ctx context.Context) (string, error) {
	s, err := t.refresh(ctx)
	if err != nil || s.Permit(ctx, table.Configure) != nil {
		return "", err
	}
	limit, err := s.Number("commit.manifest.min-count-to-merge", manyManifests)
	if err != nil {
		limit = manyManifests
	}
	files, err := s.liveManifests(ctx)
	if err != nil {
		return "", err
	}
	small := int64(len(s.smallManifests(files, nil)))
	if small <= max(limit, manifestsWorthMerging) {
		return "", nil
	}
	return "readers open " + units.Plural(small, "small manifest"), nil
}
