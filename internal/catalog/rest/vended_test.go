package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	objectstore "github.com/desilt/desilt/internal/store/object"
)

func TestSignedRequestsGetVendedCredentialsThatAreRenewed(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	var loads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3tables/aws4_request"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/v1/config":
			fmt.Fprint(w, `{"overrides": {"prefix": "arn%3A1"}}`)
		case r.URL.EscapedPath() == "/v1/arn%3A1/namespaces/a%1Fb/tables/t%20%2F":
			fmt.Fprintf(
				w,
				`{"metadata": {"format-version": 1, "location": "s3://b/t", "schema": {"fields": []}}, "storage-credentials": [
				{"prefix": "s3://b/other", "config": {"s3.session-token": "wrong"}},
				{"prefix": "s3", "config": {"s3.session-token": "wide"}},
				{"prefix": "s3://b/t", "config": {"s3.session-token": "token %d", "s3.session-token-expires-at-ms": "%d"}}]}`,
				loads.Add(1),
				time.Now().Add(time.Hour).UnixMilli(),
			)
		}
	}))
	defer server.Close()
	c, err := Open(t.Context(), catalog.Config{
		"uri":                      server.URL,
		"rest.sigv4-enabled":       "true",
		"rest.signing-name":        "s3tables",
		"rest.signing-region":      "eu-west-1",
		"client.access-key-id":     "dummy",
		"client.secret-access-key": "dummy",
	})
	if err != nil {
		t.Fatal(err)
	}
	var tokens []string
	handle := c.Table(
		catalog.Identifier{Namespace: []string{"a", "b"}, Name: "t /"},
		func(_ context.Context, _ string, settings map[string]string) (store.Store, error) {
			tokens = append(tokens, objectstore.NewSettings(settings)["s3.session-token"])
			return local.New(), nil
		},
	)
	state, err := handle.Load(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for use := range 3 {
		if use == 1 {
			handle.(*restHandle).current.renewAt = time.Now().Add(-time.Second)
		}
		_, _ = state.Store.Stat(t.Context(), "s3a://b/t/a")
	}
	if !slices.Equal(tokens, []string{"token 1", "token 2"}) {
		t.Errorf("connected with %q", tokens)
	}
}
