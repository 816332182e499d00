// Package auto maintains tables unattended. Each cycle follows their new
// commits, ranks the work that would pay, and does what fits in the budget.
package auto

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

// parallelTables is how many tables are read at once.
const parallelTables = 8

// Options say what a Service maintains, and connect it to the world.
type Options struct {
	Settings
	DryRun bool
	// Find visits the tables under the roots, and OpenInPlace opens a plain folder for swapping.
	Find        func(context.Context, lake.Visit) error
	OpenInPlace func(ctx context.Context, name string) (table.Table, error)
	// Claims reads what every table under the roots needs, and calls progress now and then.
	Claims func(ctx context.Context, progress func()) (*sweep.Claims, error)
	// Rewrite runs and commits a plan, with the Engine's options.
	Rewrite func(context.Context, table.Table, *compact.Plan, compact.Options) (*compact.Result, error)
	Engine  compact.Options
	// Survey, if set, has each table's health measured for the Status.
	Survey *survey.Options
	// Decided is told of each decision that does not just repeat the last. Calls do not overlap.
	Decided func(Decision)
	Now     func() time.Time
}

// Service maintains tables. Only Status and Stalled may be called while it runs.
type Service struct {
	Options
	every time.Duration
	scope *scope
	// watched is in order of name.
	watched    []*watchedTable
	nextSearch time.Time
	// cycleErr is a failure that belongs to no one table. It lasts until the next search succeeds.
	cycleErr error
	cycles   int
	started  time.Time
	lake     lakeClaims

	// mu guards the reporting of decisions.
	mu     sync.Mutex
	work   Work
	recent []Decision

	status atomic.Pointer[Status]
	// heartbeat is the last sign of progress.
	heartbeat atomic.Pointer[time.Time]
}

// New checks the settings. It does no I/O.
func New(options Options) (*Service, error) {
	sc, err := newScope(&options.Settings)
	if err != nil {
		return nil, failure.Usagef("%w", err)
	}
	if options.Every < 0 || options.Budget.Bytes < 0 || options.Budget.Time < 0 {
		return nil, failure.Usagef("the time between cycles and the budget must not be negative")
	}
	s := &Service{Options: options, scope: sc, every: cmp.Or(time.Duration(options.Every), DefaultEvery)}
	s.started = s.Now()
	s.status.Store(&Status{Recent: []Decision{}, Tables: []TableStatus{}})
	s.beat()
	return s, nil
}

// Run does cycles until ctx ends. A table that fails is tried again later.
func (s *Service) Run(ctx context.Context) {
	for ctx.Err() == nil {
		s.Cycle(ctx)
		// The pause varies, since two copies of the service that kept in step would both do the same work.
		select {
		case <-time.After(s.every - rand.N(s.every/10+1)):
		case <-ctx.Done():
		}
	}
}

// Cycle does the maintenance that is due.
func (s *Service) Cycle(ctx context.Context) {
	c := &cycle{Service: s, remaining: s.Budget.start(s.Now)}
	s.lake.forgetStale(s.Now())
	c.watch(ctx)
	if s.cycles == 0 {
		c.measure(ctx)
		s.publish(nil)
	}
	c.compact(ctx)
	c.housekeep(ctx)
	s.lake.forgetStale(s.Now())
	c.measure(ctx)
	s.cycles++
	s.publish(c)
}

// cycle is one round of maintenance.
type cycle struct {
	*Service
	remaining *remainingBudget
	// searched says that the roots were searched in this cycle.
	searched bool
	// claimsTime is how long this cycle took to read the lake's claims.
	claimsTime time.Duration
}

// activeTables returns a new slice of the tables that may be maintained in this cycle.
func (c *cycle) activeTables() []*watchedTable {
	return slices.DeleteFunc(slices.Clone(c.watched), func(w *watchedTable) bool { return !w.active })
}

// forEachTable visits every watched table, several at a time, even after ctx has ended.
func (c *cycle) forEachTable(ctx context.Context, visit func(*watchedTable)) {
	visitOne := func(_ context.Context, i int) error {
		visit(c.watched[i])
		return nil
	}
	err := parallel.ForEach(context.WithoutCancel(ctx), len(c.watched), parallelTables, visitOne)
	c.reportCycleError(ctx, Watch, err)
}

// beat notes a sign of life, for Stalled.
func (s *Service) beat() { s.heartbeat.Store(new(s.Now())) }

func (s *Service) progress(_, _ int64) { s.beat() }

// engineOptions returns options whose progress is also a sign of life.
func (s *Service) engineOptions() compact.Options {
	options := s.Engine
	options.Progress = func(done, total int64) {
		s.beat()
		if s.Engine.Progress != nil {
			s.Engine.Progress(done, total)
		}
	}
	return options
}

// catchPanic turns a panic into a failure of one action on one table.
func (s *Service) catchPanic(ctx context.Context, w *watchedTable, action Action, work func()) {
	err := failure.Catch(func() error {
		work()
		return nil
	})
	if err != nil {
		// What was remembered may be half changed, so the next search replaces the handle.
		w.needsReopen = true
		w.partitions = nil
		s.record(ctx, w, Decision{Action: action}, err)
	}
}

// record keeps a decision and reports it. With an error, the action backs off and the error is the reason.
func (s *Service) record(ctx context.Context, w *watchedTable, d Decision, err error) {
	s.beat()
	state := w.state(d.Action)
	d.Time = s.Now().UTC()
	d.Table = w.name
	switch {
	case err != nil && ctx.Err() != nil && d.Work == Work{}:
		return
	case err != nil && ctx.Err() != nil:
		d.Reason += "; interrupted"
	case err != nil:
		d.Outcome = state.fail(err, d.Time, s.every)
		d.Reason = err.Error()
		if d.Outcome != Lost {
			d.Retry = state.due
		}
	case d.Outcome == Done && s.DryRun:
		d.Outcome = Planned
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.Outcome != Deferred {
		w.work.add(d.Work)
		s.work.add(d.Work)
	}
	s.keepRecent(d)
	repeats := d.repeats(&state.last) && err == nil
	if !repeats {
		s.Decided(d)
	}
	state.last = d
}

// reportCycleError records a failure that belongs to no one table. An interrupt is no failure.
func (s *Service) reportCycleError(ctx context.Context, action Action, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	s.cycleErr = err
	s.Decided(Decision{Time: s.Now().UTC(), Table: "the roots", Action: action, Outcome: Failed, Reason: err.Error()})
}
