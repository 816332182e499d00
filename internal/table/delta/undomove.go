package delta

import (
	"context"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// moveBack takes the files that others wrote in a repartitioning's partitions to the old ones.
// Its one commit is the undo itself.
type moveBack struct {
	*repartition
	undoer *undoer
	// rewrites are those of the attempt to commit, and version is the commit's, or -1.
	rewrites []table.Rewrite
	version  int64
}

// planMoveBack plans the move from a snapshot to the same one with the old arrangement restored.
func (u *undoer) planMoveBack(ctx context.Context, s, restored *snapshot) error {
	r := u.reversal
	if len(r.newer) > 0 && u.request.Move == nil {
		return r.refuseNewerFiles()
	}
	if u.back == nil {
		restored.info.Order = r.before.info.Order
		restored.partitionedBefore = s.metadata.PartitionColumns
		move := &repartition{Table: s.table, write: &pendingAppend{base: s, target: restored}, info: restored.info}
		move.describeFiles(ctx)
		u.back = &moveBack{repartition: move, undoer: u, version: -1}
	}
	// The old files take the place of the outputs.
	u.back.settled = map[uint64]bool{}
	for i := range r.removed {
		u.back.settled[s.table.keyOf(&r.removed[i]).path] = true
	}
	if len(r.newer) > 0 {
		u.outcome.Notes = append(u.outcome.Notes,
			"the rows of "+units.Plural(len(r.newer), "file")+" written since go to the old partitions too")
	}
	return u.back.checkWritesSince(ctx, s)
}

// checkWritesSince refuses if the old partitions would not suit what has been written since the repartitioning.
func (m *moveBack) checkWritesSince(ctx context.Context, s *snapshot) error {
	r := m.undoer.reversal
	repartitioned := r.before.version + 1
	found, err := s.partitionOverwrite(ctx, repartitioned)
	if err != nil {
		return err
	}
	if found != nil {
		return r.refuse("%s; %s", found.OverwriteHazard(), goBackByRewrite)
	}
	if err := m.checkUnchanged(s); err != nil {
		return err
	}
	if err := m.check(); err != nil {
		return r.refuse("%s", err.Error())
	}
	if s.enabled(changeFeedProperty) && len(m.write.target.fields) < len(s.fields) {
		return r.refuse("Spark could not read the change data feed past the removal of its generated column; %s",
			goBackByRewrite)
	}
	return m.checkFeed(ctx, s, repartitioned, goBackByRewrite)
}

// movedFiles returns the add actions that replace the newer files. It is ErrBehind unless all of those have moved.
func (m *moveBack) movedFiles(ctx context.Context, s *snapshot) ([]fileAction, error) {
	if err := m.checkCovers(ctx, s, m.rewrites); err != nil {
		return nil, err
	}
	if err := table.CheckOutputs(ctx, m.store, outputsOf(m.rewrites)); err != nil {
		return nil, err
	}
	return m.write.target.movedAdds(table.Replacement{Rewrites: m.rewrites})
}

func (m *moveBack) Record(ctx context.Context, _ table.Run) (table.Outcome, error) {
	return m.Replace(ctx, "", table.Replacement{})
}

func (m *moveBack) Replace(ctx context.Context, _ string, replacement table.Replacement) (table.Outcome, error) {
	m.rewrites = replacement.Rewrites
	var err error
	m.version, err = m.undoer.commit(ctx, m.Table)
	return outcomeOf(m.version), err
}
