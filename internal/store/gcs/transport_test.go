package gcs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/desilt/desilt/internal/store/object"
)

func TestARedirectToAnotherServerLeavesTheTokenBehind(t *testing.T) {
	tokens := make(chan string, 2)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		fmt.Fprint(w, `{"size":"7"}`)
	}))
	defer other.Close()
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		http.Redirect(w, r, other.URL, http.StatusFound)
	}))
	defer endpoint.Close()
	b, err := Open(t.Context(), "bucket", object.Settings{"gcs.endpoint": endpoint.URL, "gcs.oauth2.token": "test"})
	if err != nil {
		t.Fatal(err)
	}

	entry, err := b.Stat(t.Context(), "a")

	if err != nil || entry.Size != 7 {
		t.Fatalf("got %+v, %v", entry, err)
	}
	if first, second := <-tokens, <-tokens; first != "Bearer test" || second != "" {
		t.Errorf("the endpoint got %q, and the other server %q", first, second)
	}
}
