package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	maxAttempts = 60
	// maxFaults bounds the commits and reloads that fail for other reasons than a rival.
	maxFaults = 4
	// sendTimeout bounds a commit that is under way.
	sendTimeout = 5 * time.Minute
)

// errUnseen is the state of an attempt that the catalog accepted, until the table shows it.
var errUnseen = fmt.Errorf("%w: it accepted the change, which was not then seen in the table", catalog.ErrUncertain)

// builder validates an operation against the newest state. It returns the
// change, or nil if there is none to make, and the result should that land.
type builder[R any] func(*snapshot, *draft) (*metadata.Change, R, error)

// attempt is a change that was sent to the catalog and not confirmed.
type attempt[R any] struct {
	base     *snapshot
	change   *metadata.Change
	snapshot *metadata.Snapshot
	result   R
	// files are the metadata files that it needs.
	files []string
	err   error
}

type committer[R any] struct {
	load      func(context.Context) (*snapshot, error)
	operation table.Operation
	build     builder[R]

	draft *draft
	// open holds the attempts that have not been proved to have failed.
	open   []*attempt[R]
	landed *attempt[R]
	faults int
}

// commit builds and sends a change until the table, read back, holds it. All attempts use one
// snapshot id and require an unchanged table, so at most one of them can land.
func commit[R any](
	ctx context.Context, load func(context.Context) (*snapshot, error), operation table.Operation, build builder[R],
) (R, error) {
	c := &committer[R]{load: load, operation: operation, build: build, draft: newDraft()}
	result, err := c.run(ctx)
	switch {
	case c.landed != nil:
		c.draft.discard(ctx, c.landed.files)
		c.landed.base.deleteOldVersions(ctx)
		return c.landed.result, nil
	case len(c.open) > 0:
		last := c.open[len(c.open)-1]
		var none R
		name := fmt.Sprintf("%s, snapshot %d", last.base.owner.name, last.snapshot.ID)
		if !errors.Is(err, last.err) {
			err = errors.Join(last.err, err)
		}
		return none, table.Unconfirmed(name, err)
	}
	c.draft.discard(ctx, nil)
	return result, err
}

func (c *committer[R]) run(ctx context.Context) (none R, err error) {
	backoff := retry.NewBackoff(10*time.Millisecond, time.Second)
	// A catalog that failed needs longer to recover than a rival needs to finish.
	outageBackoff := retry.NewBackoff(500*time.Millisecond, 4*time.Second)
	var previous *attempt[R]
	for attempts := 0; ; attempts++ {
		s, err := c.reload(ctx, previous)
		if err != nil {
			return none, err
		}
		if previous.accepted() && previous.snapshot == nil && s.shows(previous.change) {
			c.landed = previous
			return none, nil
		}
		if err := c.settle(s); err != nil || c.landed != nil {
			return none, err
		}
		if err := c.checkRetry(s, previous, attempts); err != nil {
			return none, err
		}
		if err := s.Permit(ctx, c.operation); err != nil {
			return none, err
		}
		change, result, err := c.build(s, c.draft)
		if err != nil || change == nil {
			return result, err
		}
		if err := ctx.Err(); err != nil {
			return none, err
		}
		if change.Snapshot != nil {
			if err := c.checkManifests(ctx, s); err != nil {
				return none, err
			}
		}
		previous = c.send(ctx, s, change, result)
		switch {
		case previous.unanswered() && c.faults > 0:
			outageBackoff.Pause(ctx)
		case !previous.accepted() || c.faults > 0:
			backoff.Pause(ctx)
		}
	}
}

func (a *attempt[R]) accepted() bool { return a != nil && errors.Is(a.err, errUnseen) }

func (a *attempt[R]) unanswered() bool {
	return errors.Is(a.err, catalog.ErrUncertain) && !a.accepted()
}

// refusedCreation reports whether the attempt was to create the table, and certainly did not.
func (a *attempt[R]) refusedCreation() bool {
	return a.base.state.File == "" && !errors.Is(a.err, catalog.ErrUncertain)
}

// checkManifests covers the commit's own metadata files, which a vacuum can take just as it can data files.
func (c *committer[R]) checkManifests(ctx context.Context, s *snapshot) error {
	files := make([]table.NewFile, len(c.draft.needed))
	for i, path := range c.draft.needed {
		files[i] = table.NewFile{Path: path, Size: table.AnySize}
	}
	return table.CheckOutputs(ctx, s.store, files)
}

// reload tries harder after a change was sent, since only the table can tell what became of it.
func (c *committer[R]) reload(ctx context.Context, previous *attempt[R]) (*snapshot, error) {
	if len(c.open) == 0 && !previous.accepted() {
		return c.load(ctx)
	}
	ctx, release := interrupt.WithGrace(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	s, err := table.ReadBack(ctx, c.load)
	if err != nil && len(c.open) == 0 {
		return nil, table.Unconfirmed(previous.base.owner.name, err)
	}
	return s, err
}

func (c *committer[R]) send(ctx context.Context, s *snapshot, change *metadata.Change, result R) *attempt[R] {
	ctx, release := interrupt.WithGrace(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	written, err := s.owner.handle.Commit(ctx, s.state, change)
	sent := &attempt[R]{base: s, change: change, snapshot: change.Snapshot, result: result, err: cmp.Or(err, errUnseen)}
	// A change without a snapshot has no files to keep, and is harmless to repeat.
	if change.Snapshot != nil {
		sent.files = append(slices.Clone(c.draft.needed), written)
		c.draft.note(s, written)
		c.open = append(c.open, sent)
	}
	return sent
}

// shows reports whether a change without a snapshot is in force.
func (s *snapshot) shows(change *metadata.Change) bool {
	if change.Spec != nil && s.SpecID != change.Spec.ID {
		return false
	}
	if change.SortOrder != nil && s.SortOrderID != change.SortOrder.ID {
		return false
	}
	for name, value := range change.Properties {
		if current, set := s.Properties[name]; !set || current != value {
			return false
		}
	}
	for _, name := range change.RemoveRefs {
		if _, remains := s.Refs[name]; remains {
			return false
		}
	}
	return !slices.ContainsFunc(change.RemoveSnapshots, func(id int64) bool { return s.Snapshot(id) != nil })
}

// settle finds the open attempt that landed, and closes those that never can.
// Even a reported conflict is checked: it may be with our own resent request.
func (c *committer[R]) settle(s *snapshot) error {
	var undecided []*attempt[R]
	for _, sent := range c.open {
		parent := sent.snapshot.ParentID()
		found := s.Snapshot(sent.snapshot.ID)
		replaced := s.UUID != sent.base.UUID && sent.base.UUID != ""
		switch {
		case found != nil && found.ManifestList == sent.snapshot.ManifestList:
			c.landed = sent
			return nil
		case found != nil:
			undecided = append(undecided, sent)
		case replaced && sent.refusedCreation():
		case replaced:
			// The table that we wrote to may live on under another name, with this snapshot.
			return errors.New("the name now belongs to another table")
		case !s.Follows(parent):
			return errors.New("the snapshots that would tell have expired")
		// An accepted attempt is never taken for failed: a writer that expires it may cut the lineage too.
		case sent.accepted(), s.Head() == parent && errors.Is(sent.err, catalog.ErrUncertain):
			undecided = append(undecided, sent)
		}
	}
	c.open = undecided
	if s.Snapshot(c.draft.snapshotID) != nil {
		return errors.New("the catalog changed the snapshot")
	}
	return nil
}

// checkRetry returns an error unless another attempt could succeed where the previous one failed.
func (c *committer[R]) checkRetry(s *snapshot, previous *attempt[R], attempts int) error {
	switch {
	case previous == nil:
	case errors.Is(previous.err, catalog.ErrStale) || s.LastSequence != previous.base.LastSequence:
		if attempts >= maxAttempts {
			return failure.Conflictf("%s: other writers won %d commits in a row; run again: %w",
				s.owner.name, attempts, previous.err)
		}
	default:
		c.faults++
		if c.faults >= maxFaults || !errors.Is(previous.err, catalog.ErrUncertain) {
			return fmt.Errorf("%s: cannot commit: %w", s.owner.name, previous.err)
		}
	}
	return nil
}
