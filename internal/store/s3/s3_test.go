package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

// These tests cover behaviour of AWS that the test servers lack.
func against(t *testing.T, handler http.HandlerFunc) (store.Store, *store.Meter) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	settings := object.Settings{
		"s3.endpoint":          server.URL,
		"s3.region":            "us-east-1",
		"s3.access-key-id":     "dummy",
		"s3.secret-access-key": "dummy",
	}
	b, err := Open(t.Context(), "b", settings)
	if err != nil {
		t.Fatal(err)
	}
	meter := new(store.Meter)
	return object.New(b, meter), meter
}

func TestTheBucketsRegionIsFollowed(t *testing.T) {
	s, meter := against(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.WriteHeader(http.StatusMovedPermanently)
		}
	})
	for range 2 {
		if _, err := s.Stat(t.Context(), "s3://b/key"); err != nil {
			t.Fatal(err)
		}
	}
	if got := meter.Requests().Head; got != 3 {
		t.Errorf("%d requests, want one redirect in all", got)
	}
}

func TestAnErrorInsideA200IsNoSuccess(t *testing.T) {
	replies := []string{"<Error><Code>InternalError</Code></Error>", "<CopyObjectResult></CopyObjectResult>", ""}
	var methods []string
	s, _ := against(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, replies[len(methods)])
		methods = append(methods, r.Method)
	})
	if err := s.Move(t.Context(), "s3://b/from", "s3://b/to"); err != nil ||
		!slices.Equal(methods, []string{"PUT", "PUT", "DELETE"}) {
		t.Fatal(err, methods)
	}
}

func TestAWebPageIsNotAnEmptyListing(t *testing.T) {
	s, _ := against(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") })
	if _, err := store.ListAll(t.Context(), s, "s3://b/t", store.ListOptions{}); !strings.Contains(
		fmt.Sprint(err), "check the endpoint",
	) {
		t.Fatal(err)
	}
}

func TestKeysThatABatchLeavesAreTriedSinglyAndReported(t *testing.T) {
	s, _ := against(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, "<DeleteResult><Error><Key>1</Key></Error><Error><Key>2</Key></Error></DeleteResult>")
		} else if r.URL.Path == "/b/2" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	var paths []string
	for i := range 4 {
		paths = append(paths, "s3://b/"+strconv.Itoa(i))
	}
	if remaining := s.Delete(t.Context(), paths); len(remaining) != 1 || remaining["s3://b/2"] == nil {
		t.Fatal(remaining)
	}
}
