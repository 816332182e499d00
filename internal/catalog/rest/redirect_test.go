package rest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/desilt/desilt/internal/catalog"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func TestARedirectNeverTurnsACommitIntoARead(t *testing.T) {
	for status, follows := range map[int]bool{301: false, 302: false, 303: false, 307: true, 308: true} {
		var committed atomic.Bool
		behind := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			committed.Store(r.Method == http.MethodPost && r.ContentLength > 0)
			fmt.Fprint(w, "{}")
		}))
		defer behind.Close()
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, behind.URL+r.URL.Path, status)
		}))
		defer front.Close()
		rest, err := Open(t.Context(), catalog.Config{"uri": front.URL})
		if err != nil {
			t.Fatalf("a read did not follow %d: %v", status, err)
		}
		base := &entry.State{File: "v1.metadata.json", Metadata: new(metadata.Table)}
		handle := rest.Table(catalog.Identifier{Namespace: []string{"db"}, Name: "t"}, nil)
		_, err = handle.Commit(t.Context(), base, &metadata.Change{Properties: map[string]string{"a": "b"}})
		if committed.Load() != follows || (err == nil) != follows {
			t.Errorf("%d: committed is %v, with %v", status, committed.Load(), err)
		}
		// 303 says that the request was carried out, for all that we can tell.
		namesTarget := strings.Contains(fmt.Sprint(err), behind.URL)
		if !follows && (!namesTarget || errors.Is(err, entry.ErrUncertain) != (status == 303)) {
			t.Errorf("%d: got %v", status, err)
		}
	}
}
