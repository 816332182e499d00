package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/desilt/desilt/internal/store/object"
)

const (
	scope             = "https://www.googleapis.com/auth/devstorage.read_write"
	credentialSources = "GOOGLE_APPLICATION_CREDENTIALS, gcloud auth application-default login " +
		"or the machine's service account"
)

// Vocabulary sorts the settings that are meant for GCS.
var Vocabulary = object.Vocabulary{
	Own: []string{"gcs.*", "google_*"},
	Known: []string{
		"google_application_credentials", "google_service_account", "google_service_account_key",
		"google_oauth_access_token", "google_skip_signature", "gcs.endpoint", "gcs.service.host", "gcs.no-auth",
		"gcs.jsonkey", "gcs.keypath", "gcs.oauth2.*", "gcs.project-id",
	},
	Refused: []string{
		"gcs.encryption-key", "gcs.decryption-key", "gcs.kms-*", "gcs.impersonate.*", "gcs.requester-pays",
		"gcs.user-project",
	},
}

var destination = object.Destination{
	Names:     []string{"gcs.endpoint", "gcs.service.host"},
	Property:  "gcs.service.host",
	IsVendors: func(host string) bool { return strings.HasSuffix(host, ".googleapis.com") },
}

// The settings that give a token, a key and a key's file.
var (
	tokenNames   = []string{"google_oauth_access_token", "gcs.oauth2.token"}
	keyNames     = []string{"GOOGLE_SERVICE_ACCOUNT_KEY", "gcs.jsonkey"}
	keyFileNames = []string{"google_application_credentials", "GOOGLE_SERVICE_ACCOUNT", "gcs.keypath"}
)

// hasVendedCredentials follows the precedence of tokens. A key file is the machine's, whoever names it.
func hasVendedCredentials(settings object.Settings) bool {
	if settings.Given(tokenNames...) != "" {
		return settings.Offered(tokenNames...)
	}
	return settings.Get(keyFileNames...) == "" && settings.Offered(keyNames...)
}

// Open sends no request.
func Open(ctx context.Context, name string, settings object.Settings) (object.Bucket, error) {
	endpoint := "storage.googleapis.com"
	scheme := "https"
	anonymous := settings.On("GOOGLE_SKIP_SIGNATURE", "gcs.no-auth")
	if given := settings.Given(destination.Names...); given != "" {
		endpoint = given
	} else if emulator := settings.Get("STORAGE_EMULATOR_HOST"); emulator != "" {
		endpoint = emulator
		scheme = "http"
		anonymous = true
	}
	u, err := object.ParseEndpoint(endpoint, scheme)
	if err != nil {
		return nil, err
	}
	if !anonymous && !hasVendedCredentials(settings) {
		if err := settings.PermitOwnToken(u, destination); err != nil {
			return nil, err
		}
	}
	signer := transport{endpoint: u}
	if !anonymous {
		// Tokens are renewed long after the call that opened the bucket.
		lasting := context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, object.NewClient(object.Transport()))
		signer.tokens, err = tokens(lasting, settings)
		if err != nil {
			signer.tokens = noTokens{err}
		}
	}
	client := object.NewClient(signer)
	origin := u.Scheme + "://" + u.Host
	service, err := storage.NewService(ctx, option.WithHTTPClient(client), option.WithEndpoint(origin+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	return &bucket{
		name:    name,
		traits:  object.Traits{Endpoint: u.Host, Credentials: credentialSources, DeleteBatch: 100, PartsInOrder: true},
		objects: service.Objects,
		client:  client,
		origin:  origin,
	}, nil
}

func tokens(ctx context.Context, settings object.Settings) (_ oauth2.TokenSource, err error) {
	if token := settings.Given(tokenNames...); token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	}
	key := []byte(settings.Get(keyNames...))
	if file := settings.Get(keyFileNames...); file != "" {
		key, err = os.ReadFile(file)
		if err != nil {
			return nil, errors.New("the key file cannot be read") // The name may be a pasted key.
		}
	}
	if len(key) == 0 {
		return google.DefaultTokenSource(ctx, scope)
	}
	var kind struct{ Type google.CredentialsType }
	// The other kinds can run commands, and a catalog may have supplied the key.
	if json.Unmarshal(key, &kind) != nil || kind.Type != google.ServiceAccount && kind.Type != google.AuthorizedUser {
		return nil, errors.New("the key is not the JSON of a service account or a user")
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, key, kind.Type, scope)
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource, nil
}

// noTokens defers its error to the first request, which knows the path to name.
type noTokens struct{ err error }

func (n noTokens) Token() (*oauth2.Token, error) { return nil, n.err }
