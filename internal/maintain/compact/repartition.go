package compact

import (
	"context"
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

const (
	// maxCatchUps is how often an atomic repartition takes in what others wrote before it gives up.
	maxCatchUps = 100
	// writersHistory is how many commits are searched for the writers that a new arrangement affects.
	writersHistory = 200
)

// moving is the Strategy that takes a table's files to other partitions. It comes before the usual compaction.
type moving struct {
	to      table.Repartition
	request Request
	options Options
	// staying holds the paths of the files that the last plan left where they are.
	staying map[string]bool
	// last is the plan that was last made.
	last *Plan
	// anyReach lets files be split into more files than there are.
	anyReach bool
}

// beginMoving returns nil if the table is arranged as the request wants it.
func beginMoving(ctx context.Context, t table.Table, request Request, options Options) (*moving, error) {
	wanted, err := resolveClustering(ctx, t, request.Arrangement)
	if err != nil {
		return nil, err
	}
	to, err := t.BeginRepartition(ctx, wanted)
	if to == nil || err != nil {
		return nil, err
	}
	if to.Atomic() && request.Where != "" {
		return nil, failure.Usagef("all files of %s share one partitioning, so it cannot change with --where", t.Name())
	}
	return &moving{to: to, request: request, options: options}, nil
}

// resolveClustering checks the clustering columns, and spells them as the schema does.
func resolveClustering(ctx context.Context, t table.Table, wanted table.Arrangement) (table.Arrangement, error) {
	if wanted.ClusterBy == nil || len(wanted.ClusterBy.Keys) == 0 {
		return wanted, nil
	}
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return wanted, err
	}
	unpartitioned := *snapshot.Info()
	unpartitioned.PartitionColumns = nil
	order, err := resolveOrder(Request{Policy: plan.Policy{Order: *wanted.ClusterBy}}, &unpartitioned)
	wanted.ClusterBy = &order
	return wanted, err
}

// effects tells what the new arrangement means for the table's users.
func (m *moving) effects(ctx context.Context) ([]string, error) {
	if !m.request.Arrangement.Stated() {
		return nil, nil
	}
	snapshot, err := m.to.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	history, err := snapshot.History(ctx, writersHistory)
	return m.to.Effects(history), err
}

// repartition moves the files that have to move, and returns the request for the compaction that follows.
func (s *session) repartition(ctx context.Context, request Request, options Options) (Request, error) {
	m, err := beginMoving(ctx, s.table, request, options)
	if m == nil || err != nil {
		return request, err
	}
	own := s.table
	err = s.move(ctx, m)
	// A copy is finished by the repartition that wrote it.
	if !s.toCopy {
		s.table = own
	}
	if m.last != nil {
		request.Policy.TargetSize = m.last.Target.Size
	}
	if request.Policy.Full {
		request.Policy.Full = false
		request.Policy.Redo = m.staying
	}
	clear(s.written)
	return request, err
}

// MoveAll runs an atomic Repartition to its commit, into however many partitions that takes, and does no more.
// A dry run only plans the moves.
func MoveAll(ctx context.Context, to table.Repartition, dryRun bool) error {
	m := &moving{to: to, request: Request{Unordered: true}, anyReach: true}
	if dryRun {
		inventory, err := Scan(ctx, to, m.request)
		if err != nil {
			return err
		}
		_, err = m.planMoves(ctx, inventory, nil, true)
		return err
	}
	s := newSession(to)
	if err := s.move(ctx, m); err != nil {
		return err
	}
	return s.problem()
}

// move drives the moves, and leaves the session on their Repartition.
func (s *session) move(ctx context.Context, m *moving) error {
	s.table = m.to
	s.holding = m.to.Atomic()
	passes := maxPasses
	if s.holding {
		passes = maxCatchUps
	}
	err := Drive(ctx, m, []*session{s}, passes)
	if s.holding && s.problem() == nil {
		s.stopped = failure.Conflictf("%s was not repartitioned, because other writers changed it %d times in a row; "+
			"pause them, and run again", m.to.Name(), passes)
	}
	if s.holding {
		s.abandon(ctx)
	}
	s.holding = false
	return err
}

func (m *moving) Plan(ctx context.Context, s *session, pass int) *Plan {
	p, err := m.prepare(ctx, s, pass)
	if err != nil {
		s.stopped = err
		return nil
	}
	m.last = p
	// The new plan takes the place of the tasks that were lost.
	s.lost = nil
	return p
}

func (m *moving) prepare(ctx context.Context, s *session, pass int) (*Plan, error) {
	inventory, err := Scan(ctx, m.to, m.request)
	if err != nil {
		return nil, err
	}
	p, err := m.planMoves(ctx, inventory, s.keepCurrent(ctx, inventory), pass == 0)
	if err != nil || pass > 0 {
		return p, err
	}
	effects, err := m.effects(ctx)
	if err != nil {
		return nil, err
	}
	s.describe(p)
	s.run.Start = p.Base
	s.result.Warnings = append(s.result.Warnings, effects...)
	if m.options.Warn != nil {
		m.options.Warn(effects)
	}
	if m.to.Atomic() {
		return p, nil
	}
	return p, s.recordArrangement(ctx, m.to)
}

func (m *moving) Execute(ctx context.Context, plans []Planned[*session]) []*session {
	s := plans[0].Table
	p := plans[0].Plan
	s.execute(ctx, p, m.options)
	if s.stopped != nil || len(s.failed) > 0 {
		return nil
	}
	if s.holding {
		s.commitHeld(ctx, m.to, p)
	}
	if s.stopped == nil && (s.holding || len(s.lost) > 0 && !s.toCopy) {
		return []*session{s}
	}
	return nil
}

func (s *session) recordArrangement(ctx context.Context, to table.Repartition) error {
	outcome, err := to.Record(ctx, s.run)
	if outcome.Version != "" {
		s.result.Version = outcome.Version
		s.result.Commits++
	}
	return err
}

// commitHeld tries the one commit of an atomic repartition. The session goes on holding if the table has moved on.
func (s *session) commitHeld(ctx context.Context, to table.Repartition, p *Plan) {
	s.holding = false
	if len(s.batch) > 0 {
		s.commit(ctx, p)
	} else {
		s.stopped = s.recordArrangement(ctx, to)
	}
	if errors.Is(s.stopped, table.ErrBehind) {
		s.stopped = nil
		s.holding = true
	}
}

// keepCurrent drops the held attempts of which another writer has changed an input.
// It returns the paths of the files that the others replace.
func (s *session) keepCurrent(ctx context.Context, inventory *Inventory) map[string]bool {
	if len(s.batch) == 0 {
		return nil
	}
	live := map[string]*table.File{}
	for _, files := range inventory.Partitions {
		for i := range files {
			live[files[i].Path] = &files[i]
		}
	}
	changed := func(f table.File) bool { return live[f.Path] == nil || live[f.Path].Handle != f.Handle }
	done := map[string]bool{}
	var current []attempt
	for _, a := range s.batch {
		if slices.ContainsFunc(a.Removed, changed) {
			s.discard(ctx, a)
			continue
		}
		current = append(current, a)
		for i := range a.Removed {
			done[a.Removed[i].Path] = true
		}
	}
	s.batch = current
	return done
}

// abandon deletes the output of the held attempts.
func (s *session) abandon(ctx context.Context) {
	ctx, release := interrupt.WithGrace(ctx)
	defer release()
	s.discard(ctx, s.batch...)
	s.batch = nil
}

// PrepareMoves plans the part of a request that takes files to other partitions, and changes nothing.
// The plan has the usual tasks for the files that stay. It is nil if the table is arranged as asked.
func PrepareMoves(ctx context.Context, t table.Table, request Request, options Options) (*Plan, []string, error) {
	m, err := beginMoving(ctx, t, request, options)
	if m == nil || err != nil {
		return nil, nil, err
	}
	inventory, err := Scan(ctx, m.to, request)
	if err != nil {
		return nil, nil, err
	}
	p, err := m.planMoves(ctx, inventory, nil, true)
	if err != nil {
		return nil, nil, err
	}
	for _, files := range inventory.Partitions {
		files = slices.DeleteFunc(files, func(f table.File) bool { return !m.staying[f.Path] })
		p.Tasks = append(p.Tasks, plan.Partition(files, inventory.Policy)...)
	}
	effects, err := m.effects(ctx)
	return p, effects, err
}

// Declared is the result of Declare. It is zero if the table was arranged as asked.
type Declared struct {
	// Info describes the table after the change.
	Info    *table.Info
	Version string
	Effects []string
}

// Declare records an arrangement and rewrites no file, as ALTER TABLE does. Warn is as in Options.
func Declare(
	ctx context.Context, t table.Table, wanted table.Arrangement, dryRun bool, warn func([]string),
) (Declared, error) {
	m, err := beginMoving(ctx, t, Request{Arrangement: wanted}, Options{})
	if m == nil || err != nil {
		return Declared{}, err
	}
	if m.to.Atomic() {
		return Declared{}, failure.Refusef("%s can only change its partitions together with all its files; "+
			"use desilt compact with --partition-by or --cluster-by", t.Name())
	}
	declared := Declared{Info: m.to.Info()}
	declared.Effects, err = m.effects(ctx)
	if err != nil || dryRun {
		return declared, err
	}
	if warn != nil {
		warn(declared.Effects)
	}
	outcome, err := m.to.Record(ctx, table.Run{})
	declared.Version = outcome.Version
	return declared, err
}
