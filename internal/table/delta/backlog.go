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
	limit := longTail
	if interval, err := strconv.Atoi(s.property("delta.checkpointInterval")); err == nil && interval > 0 {
		limit = interval
	}
	// One more commit is allowed, since its writer may be about to write the checkpoint.
	if len(s.tail)-1 <= limit || s.Permit(ctx, checkpointing) != nil {
		return "", nil
	}
	return "readers replay " + units.Plural(len(s.tail), "commit"), nil
}
