package compact

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const (
	// maxPasses bounds how often a run plans, since writers may keep winning.
	maxPasses = 5
	// maxFailures stops a run whose tasks all fail, as on a full disk.
	maxFailures = 10
	// commitInterval bounds the work that a crash loses.
	commitInterval = 30 * time.Second
)

// Run compacts a table until a second run would find nothing to do. It plans
// again for tasks that other writers made stale, and to merge the small tails of
// tasks. The result is nil only if planning failed.
func Run(ctx context.Context, t table.Table, request Request, options Options) (*Result, error) {
	s := newSession(t)
	s.unpublished = options.Copy
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	p, err := Prepare(ctx, t, request)
	if err == nil {
		err = p.runnable()
	}
	if err != nil {
		return nil, err
	}
	s.describe(p)
	for pass := 1; ; pass++ {
		s.execute(ctx, p, options)
		if options.Copy || pass == maxPasses || s.stopped != nil {
			break
		}
		request.Keep = s.followUp(ctx, p, &request.Policy)
		if request.Keep == nil {
			break
		}
		p, s.stopped = Prepare(ctx, t, request)
		if s.stopped != nil {
			break
		}
		s.lost = nil
	}
	return s.finish(ctx)
}

// Execute runs and commits the tasks of a plan once.
func Execute(ctx context.Context, t table.Table, p *Plan, options Options) (*Result, error) {
	if err := p.runnable(); err != nil {
		return nil, err
	}
	s := newSession(t)
	s.describe(p)
	s.execute(ctx, p, options)
	return s.finish(ctx)
}

// execute commits tasks as they finish. After an interrupt it still commits those that did.
func (s *session) execute(ctx context.Context, p *Plan, options Options) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	attempts := runTasks(running, s.table.Store(), p, options)
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for open := true; open; {
		var a attempt
		select {
		case a, open = <-attempts:
			if open && (a.err == nil || running.Err() == nil) {
				s.accept(ctx, p, a)
			}
		case <-ticker.C:
			s.commit(ctx, p)
		}
		if s.stopped != nil || len(s.failed) >= maxFailures {
			stop()
		}
	}
	s.commit(ctx, p)
	if s.stopped == nil {
		s.stopped = ctx.Err()
	}
}

// followUp returns the partitions that need another pass, or nil, and adjusts the policy for it.
func (s *session) followUp(ctx context.Context, p *Plan, policy *plan.Policy) func(*table.Partition) bool {
	s.excuseVanished(ctx, p)
	redo := map[string]bool{}
	again := map[string]bool{}
	for _, a := range s.lost {
		again[a.task.Partition] = true
		for i := range a.task.Inputs {
			if path := a.task.Inputs[i].Path; policy.Full || policy.Redo[path] {
				redo[path] = true
			}
		}
	}
	policy.Full = false
	policy.Redo = redo
	policy.TargetSize = p.Target.Size
	// A split is not checked again: one row may be larger than any limit.
	settled := *policy
	settled.Order = p.Order
	settled.SplitAbove = 0
	for key, written := range s.written {
		if !s.apart[key] && len(plan.Partition(slices.Concat(p.untouched[key], written), settled)) > 0 {
			again[key] = true
		}
	}
	clear(s.written)
	for _, a := range s.failed {
		delete(again, a.task.Partition)
	}
	if len(again) == 0 {
		return nil
	}
	return func(partition *table.Partition) bool { return again[partition.Key] }
}

// excuseVanished counts a task as lost rather than failed if it missed an input
// that has left the table, as when another writer replaces a file and vacuums it.
func (s *session) excuseVanished(ctx context.Context, p *Plan) {
	vanished := func(a attempt) bool { return errors.Is(a.err, fs.ErrNotExist) }
	if !slices.ContainsFunc(s.failed, vanished) {
		return
	}
	snapshot, err := s.table.Snapshot(ctx)
	if err != nil {
		return
	}
	live, err := liveNames(ctx, snapshot, p)
	s.failed = slices.DeleteFunc(s.failed, func(a attempt) bool {
		stale := err == nil && vanished(a) &&
			slices.ContainsFunc(a.task.Inputs, func(f table.File) bool { return !live[f.Path] })
		if stale {
			s.lost = append(s.lost, a)
		}
		return stale
	})
}

// liveNames returns the paths and the ownNames of the files now in the partitions that have tasks.
func liveNames(ctx context.Context, snapshot table.Snapshot, p *Plan) (map[string]bool, error) {
	planned := map[string]bool{}
	live := map[string]bool{}
	for i := range p.Tasks {
		planned[p.Tasks[i].Partition] = true
	}
	scan := table.Scan{Keep: func(partition *table.Partition) bool { return planned[partition.Key] }}
	return live, snapshot.Files(ctx, scan, func(f *table.File) error {
		live[f.Path], live[p.ownName(f.Path)] = true, true
		return nil
	})
}
