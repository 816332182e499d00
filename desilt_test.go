package desilt_test

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/diagnose/demo"
)

func fragmented(t *testing.T) string {
	dir := t.TempDir()
	if err := demo.Build(t.Context(), dir, 3); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestACancelledCompactionIsFinishedByTheNext(t *testing.T) {
	dir := fragmented(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := desilt.Compact(ctx, dir, desilt.CompactOptions{Progress: func(desilt.Progress) { cancel() }})
	if !errors.Is(err, context.Canceled) || errors.Is(err, desilt.ErrPartial) || result.Commits != 0 {
		t.Fatalf("got %+v, %v", result, err)
	}
	var complete atomic.Bool
	result, err = desilt.Compact(t.Context(), dir, desilt.CompactOptions{Progress: func(p desilt.Progress) {
		complete.CompareAndSwap(false, p == desilt.Progress{Stage: desilt.Compacting, Done: 6, Total: 6})
	}})
	if err != nil || result.FilesAdded != 2 || !complete.Load() {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRacingCommitsOfDifferentAttemptsLandOnce(t *testing.T) {
	dir := fragmented(t)
	ctx := t.Context()
	var plan bytes.Buffer
	if _, err := desilt.WritePlan(ctx, dir, &plan, desilt.PlanOptions{}); err != nil {
		t.Fatal(err)
	}
	const drivers = 4
	outcomes := make(chan error)
	for range drivers {
		go func() {
			report, err := desilt.RunTasks(ctx, bytes.NewReader(plan.Bytes()), desilt.TaskOptions{})
			if err == nil {
				_, err = desilt.CommitReports(ctx, bytes.NewReader(plan.Bytes()), []desilt.Report{*report},
					desilt.CommitOptions{})
			}
			outcomes <- err
		}()
	}
	lost := 0
	for range drivers {
		if err := <-outcomes; errors.Is(err, desilt.ErrConflict) {
			lost++
		} else if err != nil {
			t.Error(err)
		}
	}
	detail, err := desilt.SQL(ctx, "DESCRIBE DETAIL delta.`"+dir+"`", desilt.SQLOptions{})
	if err != nil || lost != drivers-1 || detail.(*desilt.DetailResult).Files != 2 {
		t.Errorf("%d lost, and the table is %+v, %v", lost, detail, err)
	}
}
