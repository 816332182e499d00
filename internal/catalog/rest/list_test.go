package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/catalog"
)

func TestAListingGoesOnPastAForbiddenNamespace(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RequestURI() {
		case "/v1/namespaces":
			fmt.Fprint(w, `{"namespaces": [["audit"], ["db"]]}`)
		case "/v1/namespaces/audit/tables":
			w.WriteHeader(http.StatusForbidden)
		case "/v1/namespaces/db/tables":
			fmt.Fprint(w, `{"identifiers": [{"namespace": ["db"], "name": "orders"}]}`)
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	defer server.Close()
	c, err := Open(t.Context(), catalog.Config{"uri": server.URL})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	err = c.List(t.Context(), nil, func(listed catalog.Listed) error {
		got = append(got, fmt.Sprint(listed.Identifier, " ", Status(listed.Err)))
		return nil
	})
	if want := []string{"audit. 403", "db.orders 0"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
