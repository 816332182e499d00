package auto

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/survey"
)

// stallTime is how long past the time between cycles a service may show no progress.
const stallTime = 30 * time.Minute

// Status is the state of a service as of its last cycle. Once published, it is never modified.
type Status struct {
	Cycles int `json:"cycles"`
	// CycleEnded and CycleSeconds describe the last cycle.
	CycleEnded   time.Time `json:"cycle_ended,omitzero"`
	CycleSeconds float64   `json:"cycle_seconds"`
	// Work is all that the service has done.
	Work
	// Recent has the newest decisions that changed something, oldest first.
	Recent []Decision    `json:"recent"`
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

// keepRecent remembers a decision that changed something, in place of the oldest.
func (s *Service) keepRecent(d Decision) {
	const kept = 50
	if d.Work == (Work{}) || d.Outcome == Deferred {
		return
	}
	d.Tasks = nil
	s.recent = append(s.recent[max(0, len(s.recent)+1-kept):], d)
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

// publish makes the state visible to Status, after a cycle or, given nil, during one.
func (s *Service) publish(ended *cycle) {
	s.beat()
	status := &Status{Cycles: s.cycles, Work: s.work, Tables: make([]TableStatus, len(s.watched))}
	status.Recent = append([]Decision{}, s.recent...)
	if ended != nil {
		now := s.Now()
		status.CycleEnded = now.UTC()
		status.CycleSeconds = now.Sub(ended.remaining.started).Seconds()
	}
	for i, w := range s.watched {
		status.Tables[i] = w.status()
	}
	s.status.Store(status)
}

func (w *watchedTable) status() TableStatus {
	status := TableStatus{
		Table:         w.name,
		Work:          w.work,
		DeferredBytes: w.deferredBytes,
		Decisions:     []Decision{},
		Failures:      map[Action]int{},
		Findings:      w.health.findings,
		Unreadable:    cmp.Or(w.state(Watch).err, w.health.err),
	}
	for _, action := range scheduled {
		state := w.state(action)
		status.Failures[action] = state.failures
		if state.last.Outcome != "" {
			status.Decisions = append(status.Decisions, state.last)
		}
	}
	return status
}

// Err sums up what went wrong in the last attempt at each action.
func (s *Service) Err() error {
	var problems []error
	var failedTables, maintainedTables int
	for _, w := range s.watched {
		before := len(problems)
		for _, action := range scheduled {
			if err := w.state(action).err; err != nil {
				problems = append(problems, err)
			}
		}
		if len(problems) > before {
			failedTables++
		} else if w.active {
			maintainedTables++
		}
	}
	if failedTables == 0 {
		return s.cycleErr
	}
	changedSomething := s.work != (Work{}) && !s.DryRun
	if maintainedTables > 0 || changedSomething {
		return failure.Partialf("%s not fully maintained: %w", units.Plural(failedTables, "table"), worst(problems))
	}
	return worst(problems)
}

// worst returns the first plain failure, which matters more than a refusal or a conflict, or else the first error.
func worst(problems []error) error {
	for _, err := range problems {
		if !errors.Is(err, failure.ErrRefused) && !errors.Is(err, failure.ErrConflict) {
			return err
		}
	}
	return problems[0]
}
