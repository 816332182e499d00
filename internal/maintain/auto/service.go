// Package auto maintains tables unattended. Each cycle follows their new
// commits, ranks the work that would pay, and does what fits in the budget.
package auto

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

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
	// wards are in order of name.
	watched    []*watchedTable
	nextSearch time.Time
	// searchErr is what ended the last search.
	searchErr error
	cycles    int
	started   time.Time
	lake      lakeClaims

	// mu guards the reporting of decisions.
	mu   sync.Mutex
	work Work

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
	s.status.Store(&Status{Tables: []TableStatus{}})
	s.beat()
	return s, nil
}

// Run does cycles until ctx ends. A table that fails is tried again later.
func (s *Service) Run(ctx context.Context) {
	for ctx.Err() == nil {
		s.Cycle(ctx)
		// Two copies that keep in step would do the same work, and one would lose it.
		select {
		case <-time.After(s.every - rand.N(s.every/10+1)):
		case <-ctx.Done():
		}
	}
}

// Cycle does the maintenance that is due.
func (s *Service) Cycle(ctx context.Context) {
	c := &cycle{Service: s, allowance: s.Budget.start(s.Now)}
	s.lake.forgetStale(s.Now())
	c.watch(ctx)
	if s.cycles == 0 {
		c.measure(ctx)
		s.publish(nil)
	}
	c.compact(ctx)
	c.chores(ctx)
	s.lake.forgetStale(s.Now())
	c.measure(ctx)
	s.cycles++
	s.publish(c)
}

// cycle is one round of maintenance.
type cycle struct {
	*Service
	allowance *allowance
	// searched says that the roots were searched in this cycle.
	searched bool
	// claimsTime is how long this cycle took to read the lake's claims.
	claimsTime time.Duration
}

func (s *Service) beat() { s.heartbeat.Store(new(s.Now())) }

func (s *Service) progress(_, _ int64) { s.beat() }

// engine returns options whose progress is also a sign of life.
func (s *Service) engine() compact.Options {
	options := s.Engine
	options.Progress = func(done, total int64) {
		s.beat()
		if s.Engine.Progress != nil {
			s.Engine.Progress(done, total)
		}
	}
	return options
}

// contain turns a panic into a failure of one action on one table.
func (s *Service) contain(ctx context.Context, w *watchedTable, action Action, work func()) {
	err := failure.Catch(func() error {
		work()
		return nil
	})
	if err != nil {
		// What was remembered may be half changed, so the next search replaces the handle.
		w.scanned = true
		w.partitions = nil
		s.record(ctx, w, Decision{Action: action}, err)
	}
}

// decide records a decision. With an error, the duty backs off and the error is the reason.
func (s *Service) record(ctx context.Context, w *watchedTable, d Decision, err error) {
	s.beat()
	duty := w.state(d.Action)
	d.Time = s.Now().UTC()
	d.Table = w.name
	switch {
	case err != nil && ctx.Err() != nil && d.Work == Work{}:
		return
	case err != nil && ctx.Err() != nil:
		d.Reason += "; interrupted"
	case err != nil:
		d.Outcome = duty.fail(err, d.Time, s.every)
		d.Reason = err.Error()
		if d.Outcome != Lost {
			d.Retry = duty.due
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
	if d.Outcome != duty.last.Outcome || d.Work != (Work{}) || err != nil {
		s.Decided(d)
	}
	duty.last = d
}
