package auto

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

// littered is a table that always has a file to delete, and panics in one of its methods.
type littered struct {
	*fakeTable
	panicsIn string
}

func (l *littered) enter(method string) {
	if l.panicsIn == method {
		panic("broken in " + method)
	}
}

func (l *littered) Snapshot(ctx context.Context) (table.Snapshot, error) {
	l.enter("Snapshot")
	return l.fakeTable.Snapshot(ctx)
}

func (l *littered) PlanVacuum(context.Context, table.VacuumRequest) (*table.VacuumPlan, error) {
	l.enter("PlanVacuum")
	return &table.VacuumPlan{Data: []store.Entry{{Path: "/" + l.name + "/garbage"}}}, nil
}

// newLitteredWorld is a dry run, in which the table named "bad" panics. It counts the readings of the lake's claims.
func newLitteredWorld(t *testing.T, panicsIn string) (w *world, readings *int) {
	w = newWorld(t, Settings{})
	w.DryRun = true
	w.Find = func(_ context.Context, visit lake.Visit) error {
		for _, f := range w.tables {
			l := &littered{fakeTable: f}
			if f.name == "bad" {
				l.panicsIn = panicsIn
			}
			_ = visit(f.name, l, nil)
		}
		return nil
	}
	readings = new(int)
	w.Claims = func(context.Context, func()) (*sweep.Claims, error) {
		*readings++
		return sweep.NewClaims(), nil
	}
	return w, readings
}

func TestTablesFoundAtDifferentTimesShareOneReadingOfTheLake(t *testing.T) {
	w, readings := newLitteredWorld(t, "")
	for hour := range 20 {
		for i := range 50 {
			w.newTable(fmt.Sprint("t", hour, "-", i))
		}
		w.cycle(time.Hour)
	}
	*readings = 0
	before := w.Status().FilesDeleted
	for range 48 {
		w.cycle(time.Hour)
	}
	if deleted := w.Status().FilesDeleted - before; *readings != 2 || deleted != 2000 {
		t.Errorf("in two days the lake was read %d times, for %d files", *readings, deleted)
	}
}

func TestNothingIsDeletedWhileATableCannotBeRead(t *testing.T) {
	w, _ := newLitteredWorld(t, "")
	w.newTable("t")
	readable := w.Claims
	w.Claims = func(context.Context, func()) (*sweep.Claims, error) { return nil, errors.New("the clone is closed") }
	w.cycle(0)
	if err := w.Err(); !errors.Is(err, failure.ErrRefused) || w.Status().FilesDeleted > 0 {
		t.Fatalf("deleted %d files: %v", w.Status().FilesDeleted, err)
	}
	w.Claims = readable
	w.cycle(units.Day / unreadableRetries)
	if w.Err() != nil || w.Status().FilesDeleted != 1 {
		t.Errorf("deleted %d files: %v", w.Status().FilesDeleted, w.Err())
	}
}

// retaining is a table with a retention of a week, whose log goes back a month.
type retaining struct {
	table.Table
	listings int
}

func (r *retaining) PlanVacuum(_ context.Context, request table.VacuumRequest) (*table.VacuumPlan, error) {
	retention := 7 * units.Day
	if request.Retain != nil && *request.Retain < retention {
		return nil, failure.Refusef("too short")
	}
	if request.Retain != nil {
		retention = *request.Retain
	}
	r.listings++
	if retention > 30*units.Day {
		return nil, failure.Refusef("the log does not go back so far")
	}
	return &table.VacuumPlan{Retention: retention}, nil
}

func TestTheLongerRetentionHoldsAndTheTableIsListedOnce(t *testing.T) {
	for rule, want := range map[time.Duration]time.Duration{0: 7, 1: 7, 20: 20} {
		subject := &retaining{}
		plan, err := planWithLongerRetention(t.Context(), subject, time.Now(), rule*units.Day)
		if err != nil || plan.Retention != want*units.Day || subject.listings != 1 {
			t.Errorf("a rule of %d days gives %+v, %v after %d listings", rule, plan, err, subject.listings)
		}
	}
	_, err := planWithLongerRetention(t.Context(), &retaining{}, time.Now(), 60*units.Day)
	if !errors.Is(err, failure.ErrRefused) {
		t.Errorf("a retention that cannot be honoured gives %v", err)
	}
}

func TestAPanicFailsOneTableWithItsStack(t *testing.T) {
	for _, method := range []string{"Snapshot", "PlanVacuum", "Rewrite"} {
		w, _ := newLitteredWorld(t, method)
		w.newTable("bad").write("", 200, units.KB)
		good := w.newTable("good")
		good.write("", 200, units.KB)
		if method == "Rewrite" {
			w.DryRun = false
			w.scope.base.skip = []Action{Vacuum}
		}
		w.Rewrite = func(
			_ context.Context, t table.Table, p *compact.Plan, _ compact.Options,
		) (*compact.Result, error) {
			t.(*littered).enter("Rewrite")
			return t.(*littered).rewrite(p.Tasks, p.Order)
		}
		w.cycle(0)
		message := fmt.Sprint(w.Err())
		if !strings.Contains(message, "broken in "+method) || !strings.Contains(message, "vacuum_test.go") {
			t.Errorf("%s: %s", method, message)
		}
		if status := w.Status().Tables[1]; status.FilesRemoved != 200 {
			t.Errorf("%s: the other table was left: %+v", method, status)
		}
	}
}
