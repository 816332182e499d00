package compact

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/table"
)

// maxPasses is how often Run plans at most.
const maxPasses = 5

// Run compacts a table until a second run would find nothing to do. The result is nil only if planning failed.
func Run(ctx context.Context, t table.Table, request Request, options Options) (*Result, error) {
	s := newSession(t)
	s.gate = options.Gate
	s.toCopy = options.Copy
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	request, err := s.repartition(ctx, request, options)
	if err != nil {
		return nil, err
	}
	moved := s.result.Table != ""
	if err := s.problem(); err != nil && !moved {
		return nil, err
	}
	if moved && (s.problem() != nil || s.toCopy) {
		return s.finish(ctx)
	}
	strategy := &untilDone{request: request, options: options}
	if err := Drive(ctx, strategy, []*session{s}, maxPasses); err != nil {
		s.stopped = err
	}
	if strategy.last == nil && !moved {
		return nil, s.stopped
	}
	return s.finish(ctx)
}

// untilDone is the Strategy of Run. It executes every task of one table,
// and then plans the partitions that are not done.
type untilDone struct {
	request Request
	options Options
	// last is the plan that was last executed.
	last *Plan
	// widening is that of the last plan that had one.
	widening hints.Widening
}

func (u *untilDone) Plan(ctx context.Context, s *session, pass int) *Plan {
	if pass > 0 && u.last.onlyWidens() && len(s.failed) == 0 {
		u.carryPolicyOver(s)
		clear(s.written)
	} else if pass > 0 && !u.narrowRequest(ctx, s) {
		return nil
	}
	var p *Plan
	inventory, err := Scan(ctx, s.table, u.request)
	if err == nil {
		p = u.planWithCodes(ctx, s, inventory, pass)
		err = p.checkRunnable()
	}
	if err != nil {
		s.stopped = err
		return nil
	}
	if s.result.Table == "" {
		s.describe(p)
	}
	// The new plan takes the place of the tasks that were lost.
	s.lost = nil
	return p
}

func (u *untilDone) Execute(ctx context.Context, plans []Planned[*session]) []*session {
	s := plans[0].Table
	u.last = plans[0].Plan
	s.execute(ctx, u.last, u.options)
	// The table does not show what went to a copy, so a second plan would repeat the first.
	if s.toCopy || s.stopped != nil {
		return nil
	}
	return []*session{s}
}

// narrowRequest limits the request to what the last pass left to do, and reports whether there is any.
func (u *untilDone) narrowRequest(ctx context.Context, s *session) bool {
	s.countVanishedAsLost(ctx, u.last)
	u.carryPolicyOver(s)
	unfinished := s.unfinishedPartitions(u.last, u.request.Policy)
	clear(s.written)
	u.request.Keep = func(partition *table.Partition) bool { return unfinished[partition.Key] }
	return len(unfinished) > 0
}

// carryPolicyOver keeps the last pass's target size, and demands again only the inputs that it lost.
func (u *untilDone) carryPolicyOver(s *session) {
	policy := &u.request.Policy
	policy.Redo = demandedInputs(s.lost, policy)
	policy.Full = false
	policy.TargetSize = u.last.Target.Size
}

// demandedInputs returns the paths of the attempts' inputs that the policy rewrites whatever their size.
func demandedInputs(attempts []attempt, policy *plan.Policy) map[string]bool {
	paths := map[string]bool{}
	for _, a := range attempts {
		for i := range a.task.Inputs {
			path := a.task.Inputs[i].Path
			if policy.Full || policy.Redo[path] {
				paths[path] = true
			}
		}
	}
	return paths
}

// unfinishedPartitions returns the keys of the partitions that lost a task, or whose new files are worth merging
// further. A partition in which a task failed is not tried again.
func (s *session) unfinishedPartitions(p *Plan, policy plan.Policy) map[string]bool {
	keys := map[string]bool{}
	for _, a := range s.lost {
		keys[a.task.Partition] = true
	}
	policy.Order = p.Order
	// Our own files are not split again: one row may be larger than any limit.
	policy.SplitAbove = 0
	for key, written := range s.written {
		if s.unmergeable[key] {
			continue
		}
		files := slices.Concat(p.untouched[key], written)
		if len(plan.Partition(files, policy)) > 0 {
			keys[key] = true
		}
	}
	for _, a := range s.failed {
		delete(keys, a.task.Partition)
	}
	return keys
}

// countVanishedAsLost counts a task as lost rather than failed if it missed an input
// that has left the table, as when another writer replaces a file and vacuums it.
func (s *session) countVanishedAsLost(ctx context.Context, p *Plan) {
	missedFile := func(a attempt) bool { return errors.Is(a.err, fs.ErrNotExist) }
	if !slices.ContainsFunc(s.failed, missedFile) {
		return
	}
	// If the table cannot be read, the failures stand.
	snapshot, err := s.table.Snapshot(ctx)
	if err != nil {
		return
	}
	live, err := p.liveNames(ctx, snapshot)
	if err != nil {
		return
	}
	leftTable := func(f table.File) bool { return !live[f.Path] }
	var failed []attempt
	for _, a := range s.failed {
		if missedFile(a) && slices.ContainsFunc(a.task.Inputs, leftTable) {
			s.lost = append(s.lost, a)
		} else {
			failed = append(failed, a)
		}
	}
	s.failed = failed
}
