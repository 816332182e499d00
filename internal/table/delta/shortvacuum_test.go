package delta

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// planShortVacuum chooses the files a and b of a compactedLab.
func (l *lab) planShortVacuum() *table.VacuumPlan {
	request := table.VacuumRequest{Now: time.Now().Add(time.Second), Retain: new(time.Duration(0)), AllowShort: true}
	plan := must(l.open().PlanVacuum(l.Context(), request))
	if len(plan.Data) != 2 {
		l.Fatalf("the vacuum chose %v", plan.Data)
	}
	return plan
}

// finishVacuum deletes what a plan chose, and fails the test if the table then lacks a file.
func (l *lab) finishVacuum(plan *table.VacuumPlan) {
	for _, file := range plan.Data {
		must(0, os.Remove(file.Path))
	}
	plan.Finish(l.Context())
	for _, file := range filesOf(l, l.open(), table.Scan{}) {
		if _, err := os.Stat(file.Path); err != nil {
			l.Error(err)
		}
	}
	if _, err := os.Stat(l.open().logPath(noticeName)); !errors.Is(err, fs.ErrNotExist) {
		l.Errorf("the notice was not removed: %v", err)
	}
}

func TestUndoCopiesTheFilesThatAShortVacuumHasChosen(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	plan := l.planShortVacuum()
	must(0, plan.Prepare(t.Context()))

	if outcome := must(l.undoAgainst(nil)); outcome.FilesRestored != 2 {
		t.Errorf("got %+v", outcome)
	}

	l.finishVacuum(plan)
}

func TestUndoIsTakenBackIfAShortVacuumBeginsAsItCommits(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	plan := l.planShortVacuum()

	_, err := l.undoAgainst(func() { must(0, plan.Prepare(t.Context())) })

	if !errors.Is(err, failure.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	l.finishVacuum(plan)
	l.expect("c")
}

func TestAShortVacuumStopsIfAnUndoCommitsFirst(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	plan := l.planShortVacuum()
	must(l.undoAgainst(nil))

	if err := plan.Prepare(t.Context()); !errors.Is(err, failure.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}

	// Its notice does not concern a later compaction.
	l.merge("d", "a", "b")
	must(l.undoAgainst(nil))
	l.expect("a", "b")
}

func TestUndoSeesAnotherEnginesVacuumAfterALostRace(t *testing.T) {
	l := compactedLab(t, oldProtocol, plainMeta())
	start := `{"commitInfo":{"operation":"VACUUM START","operationParameters":{"specifiedRetentionMillis":0}}}`
	plan := l.planShortVacuum()

	must(l.undoAgainst(func() { l.commit(start) }))

	l.finishVacuum(plan)
}
