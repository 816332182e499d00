package lake

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

const plainName = "uc.db.t"

// registerPlain makes a stand-in for Unity Catalog describe a Parquet table, and returns its folder.
func registerPlain(t *testing.T, tableType string) string {
	root := build(t, map[string]string{"d=1/a.parquet": "PAR1 and some more"})
	info := map[string]string{"table_type": tableType, "data_source_format": "PARQUET", "storage_location": root}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(info)
	}))
	t.Cleanup(server.Close)
	t.Setenv("PYICEBERG_CATALOG__UC__TYPE", "unity")
	t.Setenv("PYICEBERG_CATALOG__UC__URI", server.URL)
	return root
}

func TestAManagedPlainTableIsNeitherVacuumedNorUndone(t *testing.T) {
	for tableType, want := range map[string]error{"MANAGED": failure.ErrRefused, "EXTERNAL": nil} {
		registerPlain(t, tableType)
		plain, err := Open(t.Context(), plainName, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := plain.PlanVacuum(t.Context(), table.VacuumRequest{Now: time.Now()}); !errors.Is(err, want) {
			t.Errorf("vacuum of %s: got %v", tableType, err)
		}
		if _, err := plain.Undo(t.Context(), table.UndoRequest{}); !errors.Is(err, want) {
			t.Errorf("undo of %s: got %v", tableType, err)
		}
	}
}

func TestACopyIsHeldToTheCatalogsSecuritySettings(t *testing.T) {
	registerPlain(t, "EXTERNAL")
	t.Setenv("PYICEBERG_CATALOG__UC__GCS__ENCRYPTION_KEY", "key")
	t.Setenv("GOOGLE_SKIP_SIGNATURE", "true")
	// Open sends no request to the bucket.
	_, err := Open(t.Context(), plainName, Options{Out: "gs://b/copy"})
	if !errors.Is(err, failure.ErrRefused) || !strings.Contains(err.Error(), "gcs.encryption-key") {
		t.Errorf("got %v", err)
	}
}

func TestAPlainTableClaimsThePartitionsThatItsReadersFindInTheStore(t *testing.T) {
	root := registerPlain(t, "EXTERNAL")
	claims, err := Claims(t.Context(), []string{plainName}, Options{}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	if got := claims.Objections(sweep.Holder("", plainName))(root + "/d=1/a.parquet"); got != "" {
		t.Errorf("the table is in its own way: %s", got)
	}
	objection := claims.Objections("another table")
	for file, claimed := range map[string]bool{"/a.parquet": true, "/d=1/a.parquet": true, "/other/a.parquet": false} {
		if got := objection(root + file); (got != "") != claimed {
			t.Errorf("%s: got %q", file, got)
		}
	}
}
