package compact

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/demo"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/delta"
)

func TestAPanicInATaskFailsOnlyThatTask(t *testing.T) {
	sorted := table.Order{Curve: table.Linear, Keys: []table.SortKey{{Path: []string{"sku"}}}}
	orders := map[string]table.Order{"merge": {}, "sort": sorted}
	for name, order := range orders {
		// Reads happen ahead of the task, and writes behind it, each in goroutines of their own.
		for _, op := range []string{"ReadAt", "Create", "Write", "Close"} {
			t.Run(name+"/"+op, func(t *testing.T) {
				dir := filepath.ToSlash(t.TempDir())
				if err := demo.Build(t.Context(), dir, 10); err != nil {
					t.Fatal(err)
				}
				bug := &storetest.Fault{Before: func(call storetest.Call) {
					if call.Op == op && strings.Contains(call.Path, "region=eu") {
						panic("a bug")
					}
				}}
				sales := delta.Open(bug.Wrap(local.New()), dir, delta.Options{})
				result, err := Run(t.Context(), sales, Request{Policy: plan.Policy{Order: order}}, Options{})
				text := fmt.Sprint(err)
				hasStack := strings.Contains(text, "a bug") && strings.Contains(text, "panic_test.go")
				if !errors.Is(err, failure.ErrPartial) || !hasStack {
					t.Fatalf("got %v", err)
				}
				if result.FilesRemoved != 10 {
					t.Errorf("the other partition was not compacted: %+v", result)
				}
			})
		}
	}
}

func TestAPanicWhileReadingTheLogIsAnError(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	if err := demo.Build(t.Context(), dir, 40); err != nil {
		t.Fatal(err)
	}
	bug := &storetest.Fault{Before: func(call storetest.Call) {
		if strings.HasSuffix(call.Path, "39.json") {
			panic("a bug")
		}
	}}
	_, err := Run(t.Context(), delta.Open(bug.Wrap(local.New()), dir, delta.Options{}), Request{}, Options{})
	if !strings.Contains(fmt.Sprint(err), "a bug") {
		t.Fatalf("got %v", err)
	}
}
