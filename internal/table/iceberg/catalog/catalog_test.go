package catalog

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
)

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	home := t.TempDir()
	text := "catalog:\n  My_Cat:\n    uri: http://a\n    s3.region: x\n    glue.id: 0123\n    auth: {type: basic}\n  other:\n    token: t\n"
	if err := os.WriteFile(filepath.Join(home, configFile), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYICEBERG_HOME", home)
	t.Setenv("PYICEBERG_CATALOG__MY_CAT__URI", "http://b?c=d")
	t.Setenv("PYICEBERG_CATALOG__MY_CAT__S3__ACCESS_KEY_ID", "k")
	got, err := FindConfig("my_cat")
	want := Config{
		"uri":              "http://b?c=d",
		"s3.region":        "x",
		"glue.id":          "0123",
		"auth.type":        "basic",
		"s3.access-key-id": "k",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := FindConfig("my"); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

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
				{"prefix": "s3://b/other", "config": {"s3.session-token": "wrong"}}, {"prefix": "s3", "config": {"s3.session-token": "wide"}},
				{"prefix": "s3://b/t", "config": {"s3.session-token": "token %d", "s3.session-token-expires-at-ms": "%d"}}]}`,
				loads.Add(1),
				time.Now().Add(time.Hour).UnixMilli(),
			)
		}
	}))
	defer server.Close()
	c, err := Open(t.Context(), "c", Config{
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
		Identifier{[]string{"a", "b"}, "t /"},
		func(_ context.Context, _ string, settings map[string]string) (store.Store, error) {
			tokens = append(tokens, settings["s3.session-token"])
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
		state.Store.Delete(t.Context(), nil)
	}
	if !slices.Equal(tokens, []string{"token 1", "token 2"}) {
		t.Errorf("connected with %q", tokens)
	}
}
