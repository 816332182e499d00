package iceberg

import (
	"context"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// manyManifests is what writers that merge manifests allow by default.
const manyManifests = 100

// CheckpointDue implements table.Logged.
func (t *Table) CheckpointDue(ctx context.Context) (string, error) {
	s, err := t.refresh(ctx)
	if err != nil || s.Permit(ctx, table.Configure) != nil {
		return "", err
	}
	most, err := s.Number("commit.manifest.min-count-to-merge", manyManifests)
	if err != nil {
		most = manyManifests
	}
	files, err := s.liveManifests(ctx)
	if err != nil {
		return "", err
	}
	small := int64(len(s.smallManifests(files, nil)))
	if small <= max(most, manifestsWorthMerging) {
		return "", nil
	}
	return "readers open " + units.Plural(small, "small manifest"), nil
}
