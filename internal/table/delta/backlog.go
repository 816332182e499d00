package delta

import (
	"context"
	"strconv"

	"github.com/desilt/desilt/internal/base/units"
)

// longTail is how many commits readers may have to replay, in a table that does not say.
const longTail = 100

// CheckpointDue implements table.Logged.
func (t *Table) CheckpointDue(ctx context.Context) (string, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return "", err
	}
	// The commit that completes an interval is its writer's to checkpoint.
	most := longTail
	if interval, err := strconv.Atoi(s.property("delta.checkpointInterval")); err == nil && interval > 0 {
		most = interval
	}
	if len(s.tail)-1 <= most || s.Permit(ctx, checkpointing) != nil {
		return "", nil
	}
	return "readers replay " + units.Plural(len(s.tail), "commit"), nil
}
