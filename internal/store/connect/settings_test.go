package connect

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/object"
)

type settings = map[string]string

const (
	inS3    = "s3://b/t"
	inGCS   = "gs://b/t"
	inAzure = "abfss://c@me.dfs.core.windows.net/t"
)

// isolate keeps the SDKs from the machine's real credentials.
func isolate(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
}

// Open sends no request, so none of these hosts is contacted.
func TestOwnTokensGoOnlyToTheVendorOrToAnEndpointThatTheUserSet(t *testing.T) {
	isolate(t)
	const other = "https://store.invalid"
	for _, c := range []struct {
		location     string
		own, offered settings
		permitted    bool
	}{
		{inGCS, nil, settings{"gcs.service.host": other}, false},
		{inGCS, nil, settings{"GCS.Endpoint": other}, false},
		{inGCS, nil, settings{"gcs.service.host": "https://googleapis.com.invalid"}, false},
		{inGCS, nil, settings{"gcs.service.host": "http://storage.googleapis.com"}, false},
		{inGCS, nil, settings{"gcs.service.host": other, "gcs.keypath": os.DevNull}, false},
		{inGCS, settings{"gcs.oauth2.token": "mine"}, settings{"gcs.service.host": other}, false},
		{inGCS, settings{"gcs.service.host": "https://mine.invalid"}, settings{"gcs.service.host": other}, false},
		{inGCS, nil, settings{"gcs.service.host": "https://storage.googleapis.com"}, true},
		{inGCS, nil, settings{"gcs.service.host": other, "gcs.oauth2.token": "vended"}, true},
		{inGCS, nil, settings{"gcs.service.host": other, "gcs.no-auth": "true"}, true},
		{inGCS, settings{"gcs.service.host": other}, settings{"gcs.service.host": other}, true},
		{inGCS, settings{"gcs.service.host": other}, settings{"gcs.endpoint": other + "/"}, true},
		{inAzure, nil, settings{"adls.endpoint": other}, false},
		{inAzure, settings{"adls.sas-token": "sig=mine"}, settings{"azure_storage_endpoint": other}, false},
		{inAzure, settings{"adls.account-key": "a2V5"}, settings{"adls.endpoint": other}, false},
		{inAzure, settings{"adls.token": "mine"}, settings{"adls.endpoint": other, "adls.client-secret": "x"}, false},
		{inAzure, nil, settings{"adls.endpoint": other, "adls.sas-token.me": "sig=vended"}, true},
		{inAzure, nil, settings{"adls.endpoint": "https://me.blob.core.windows.net"}, true},
		{inAzure, settings{"adls.endpoint": other}, nil, true},
	} {
		_, _, err := Open(t.Context(), c.location, Options{Settings: object.Offer(c.own, c.offered)})
		if c.permitted && err != nil || !c.permitted && !errors.Is(err, failure.ErrRefused) {
			t.Errorf("own %v, offered %v: got %v", c.own, c.offered, err)
		}
	}
}

func TestAnAWSSessionTokenIsWithheldFromAnEndpointThatOnlyACatalogNames(t *testing.T) {
	isolate(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	named := settings{"s3.endpoint": server.URL}
	vended := settings{"s3.access-key-id": "vended", "s3.secret-access-key": "vended", "s3.session-token": "vended"}
	for _, c := range []struct {
		token    string
		settings settings
		sent     int32
	}{
		{"dummy", object.Offer(nil, named), 0},
		{"dummy", object.Offer(named, named), 1},
		{"dummy", object.Offer(nil, named, vended), 1},
		{"", object.Offer(nil, named), 1},
	} {
		t.Setenv("AWS_SESSION_TOKEN", c.token)
		s, _, err := Open(t.Context(), inS3, Options{Settings: c.settings})
		if err != nil {
			t.Fatal(err)
		}
		_, err = s.Stat(t.Context(), inS3)
		if requests.Swap(0) != c.sent || errors.Is(err, failure.ErrRefused) != (c.sent == 0) {
			t.Errorf("token %q, %v: got %v", c.token, c.settings, err)
		}
	}
}

func TestASettingThatIsNotHonouredIsRefusedOrWarnedOf(t *testing.T) {
	isolate(t)
	for key, location := range map[string]string{
		"s3.access-grants.enabled": inS3, "client.assume-role.tags.team": inS3, "client.credentials-provider": inS3,
		"gcs.encryption-key": inGCS, "gcs.impersonate.service-account": inGCS, "gcs.user-project": inGCS,
		"adls.token-credential-provider": inAzure,
		"sse_kms_key_id":                 inS3, "fs.s3a.encryption.algorithm": inS3,
	} {
		_, _, err := Open(t.Context(), location, Options{Settings: settings{key: "secret-value"}})
		if !errors.Is(err, failure.ErrRefused) || strings.Contains(err.Error(), "secret-value") {
			t.Errorf("%s: got %v", key, err)
		}
		if _, _, err := Open(t.Context(), location, Options{Settings: settings{key: "false"}}); err != nil {
			t.Errorf("%s=false: %v", key, err)
		}
	}
	var warnings []string
	options := Options{
		Settings: settings{"s3.write.tags.a": "b", "s3.region": "eu-west-1", "gcs.user-project": "p", "uri": "x"},
		Warn:     func(warning string) { warnings = append(warnings, warning) },
	}
	_, _, err := Open(t.Context(), inS3, options)
	want := []string{"the store setting s3.write.tags.a is not supported, and has no effect"}
	if err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q, %v", warnings, err)
	}
}
