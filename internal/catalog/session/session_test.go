package session

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/desilt/desilt/internal/catalog"
)

func TestOnlyAMetastoreLeavesItsManagedTablesToOthers(t *testing.T) {
	for _, c := range []struct {
		catalog, tableType string
		refused            bool
	}{
		{"spark_catalog", "MANAGED", false},
		{"hive_metastore", "MANAGED", false},
		{"main", "EXTERNAL", false},
		{"main", "MANAGED", true},
		{"main", "STREAMING_TABLE", true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			delta := map[string]string{"spark.sql.sources.provider": "delta"}
			_ = json.NewEncoder(w).Encode(description{Type: c.tableType, Location: "/t", Parameters: delta})
		}))
		t.Cleanup(server.Close)
		session, err := Open(t.Context(), c.catalog, catalog.Config{uriProperty: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		record, err := session.Describe(t.Context(), catalog.Identifier{Namespace: []string{"db"}, Name: "t"})
		if err != nil {
			t.Fatal(err)
		}
		if err := record.Registration.PermitChange(); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
