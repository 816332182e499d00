package connect_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

func TestARedirectedWriteIsNeverTakenForDone(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, status := range []int{301, 302, 303, 308} {
		// Reads succeed, and nothing is ever stored.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "{}")
			} else if r.URL.Path == "/moved" {
				w.WriteHeader(http.StatusForbidden)
			} else {
				http.Redirect(w, r, "/moved", status)
			}
		}))
		defer server.Close()
		settings := map[string]string{
			"s3.endpoint": server.URL, "s3.access-key-id": "test", "s3.secret-access-key": "test",
			"s3.region": "us-east-1", "gcs.endpoint": server.URL, "gcs.no-auth": "true",
			"adls.connection-string": "AccountName=test;AccountKey=dGVzdA==;BlobEndpoint=" + server.URL + "/test",
		}
		for _, path := range []string{"s3://bucket/a", "gs://bucket/a", "az://bucket/a"} {
			s, _, err := connect.Open(t.Context(), path, connect.Options{Settings: settings})
			if err != nil {
				t.Fatal(err)
			}
			err = store.WriteAll(t.Context(), s, path, []byte("rows"))
			if err == nil {
				t.Errorf("%s, redirected with %d: got %v", path, status, err)
			}
		}
	}
}
