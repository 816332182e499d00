package vacuum

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/folder"
)

func threeFiles(t *testing.T, fault *storetest.Fault) (table.Table, *table.VacuumPlan) {
	dir := filepath.ToSlash(t.TempDir())
	var entries []store.Entry
	for _, name := range []string{"a", "b", "log"} {
		entries = append(entries, store.Entry{Path: dir + "/" + name, Size: 5})
		if err := os.WriteFile(dir+"/"+name, []byte("12345"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder.Open(
			fault.Wrap(local.New()),
			dir,
			folder.Options{},
		), &table.VacuumPlan{
			Data: entries[:2],
			Log:  entries[2:],
		}
}

func TestAFailedDeleteIsCountedAndSparesTheLog(t *testing.T) {
	subject, plan := threeFiles(t, &storetest.Fault{Nth: 1})
	result, err := Execute(t.Context(), subject, plan, nil)
	if result != (Result{FilesDeleted: 1, BytesDeleted: 5, FilesFailed: 1}) ||
		!errors.Is(err, failure.ErrPartial) || !strings.Contains(err.Error(), plan.Data[0].Path) {
		t.Errorf("got %+v, %v", result, err)
	}
	result, err = Execute(t.Context(), subject, plan, nil)
	if result != Preview(plan) || err != nil {
		t.Errorf("a second run gives %+v, %v", result, err)
	}
}

func TestNothingGoesUnlessPrepareSucceeds(t *testing.T) {
	fault := &storetest.Fault{}
	subject, plan := threeFiles(t, fault)
	plan.Prepare = func(context.Context) error { return failure.ErrConflict }
	if _, err := Execute(t.Context(), subject, plan, nil); !errors.Is(err, failure.ErrConflict) ||
		len(fault.Calls()) > 0 {
		t.Errorf("got %v after %v", err, fault.Calls())
	}
}
