package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/survey"
)

const (
	// measurePeriods is how many times the time between cycles passes before a table's health is measured again.
	measurePeriods = 5
	// stallTime is how long past the time between cycles a service may show no progress.
	stallTime = 30 * time.Minute
)

// Status is the state of a service as of its last cycle. It does not change.
type Status struct {
	Cycles int `json:"cycles"`
	// CycleEnded and CycleSeconds describe the last cycle.
	CycleEnded   time.Time `json:"cycle_ended,omitzero"`
	CycleSeconds float64   `json:"cycle_seconds"`
	// Work is all that the service has done.
	Work
	Tables []TableStatus `json:"tables"`
}

// TableStatus is the state of one table.
type TableStatus struct {
	Table string `json:"table"`
	Work
	// DeferredBytes did not fit in the budget.
	DeferredBytes int64 `json:"deferred_bytes"`
	// Decisions has the last one about each action.
	Decisions []Decision `json:"decisions"`
	// Failures counts the attempts at each action that have failed in a row.
	Failures map[Action]int `json:"failures"`
	// Findings has no Report until the table is measured. Unreadable is why it cannot be.
	Findings   survey.Findings `json:"-"`
	Unreadable error           `json:"-"`
}

// Status may be called at any time.
func (s *Service) Status() *Status { return s.status.Load() }

// Stalled returns an error if the service has long shown no progress. Failing tables do not count.
func (s *Service) Stalled() error {
	if idle := s.Now().Sub(*s.heartbeat.Load()); idle > s.every+stallTime {
		return fmt.Errorf("no progress for %s", units.FormatDuration(idle))
	}
	return nil
}

// publish makes the state visible, after a cycle or, given nil, during one.
func (s *Service) publish(ended *cycle) {
	s.beat()
	status := &Status{Cycles: s.cycles, Work: s.work, Tables: make([]TableStatus, len(s.watched))}
	if ended != nil {
		status.CycleEnded, status.CycleSeconds = s.Now().UTC(), s.Now().Sub(ended.allowance.started).Seconds()
	}
	for i, w := range s.watched {
		t := TableStatus{
			Table: w.name, Work: w.work, DeferredBytes: w.deferredBytes, Decisions: []Decision{}, Failures: map[Action]int{},
			Findings: w.measure.findings, Unreadable: cmp.Or(w.state(Watch).err, w.measure.err),
		}
		for _, action := range scheduled {
			d := w.state(action)
			t.Failures[action] = d.failures
			if d.last.Outcome != "" {
				t.Decisions = append(t.Decisions, d.last)
			}
		}
		status.Tables[i] = t
	}
	s.status.Store(status)
}

// measure is a table's health at one time.
type measure struct {
	findings survey.Findings
	err      error
	time     time.Time
	// removed is how many files the service had compacted by then.
	removed int64
}

// measure reads the whole list of files, so it waits unless the service itself has changed the table.
func (c *cycle) measure(ctx context.Context) {
	if c.Survey == nil {
		return
	}
	options := *c.Survey
	options.Now = c.Now()
	inParallel(c.watched, func(_ int, w *watchedTable) {
		if w.table == nil || w.state(Watch).err != nil || !c.measureDue(w, options.Now) {
			return
		}
		w.measure = measure{time: options.Now, removed: w.work.FilesRemoved}
		w.scanned = true
		w.measure.err = failure.Catch(func() (err error) {
			w.measure.findings, err = survey.Table(ctx, w.table, options)
			return err
		})
		c.beat()
	})
}

func (c *cycle) measureDue(w *watchedTable, now time.Time) bool {
	switch {
	case w.measure.time.IsZero() || w.measure.removed != w.work.FilesRemoved:
		return true
	case w.isFolder():
		return c.searched && w.measure.time.Before(c.allowance.started)
	}
	return now.Sub(w.measure.time) >= measurePeriods*c.every &&
		(w.measure.err != nil || w.measure.findings.Version != w.info.Version)
}

// Err sums up what went wrong in the last attempt at each action.
func (s *Service) Err() error {
	var problems []error
	troubled, sound := 0, 0
	for _, w := range s.watched {
		before := len(problems)
		for _, action := range scheduled {
			if err := w.state(action).err; err != nil {
				problems = append(problems, err)
			}
		}
		if len(problems) > before {
			troubled++
		} else if w.active {
			sound++
		}
	}
	if troubled == 0 {
		return s.searchErr
	}
	// A plain failure matters more than a refusal or a conflict.
	first := problems[max(0, slices.IndexFunc(problems, func(err error) bool {
		return !errors.Is(err, failure.ErrRefused) && !errors.Is(err, failure.ErrConflict)
	}))]
	if sound > 0 || s.work != (Work{}) && !s.DryRun {
		return failure.Partialf("%s not fully maintained: %w", units.Plural(troubled, "table"), first)
	}
	return first
}
