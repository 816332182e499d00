package rest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/google"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
)

type tokenSource func(context.Context) (*oauth2.Token, error)

// authorizer adds to each request the credentials that the configuration asks for.
type authorizer struct {
	config catalog.Config
	// fetch is nil without renewable tokens, and aws without signing.
	fetch tokenSource
	aws   *aws.Config

	mu    sync.Mutex
	token *oauth2.Token
}

func newAuthorizer(ctx context.Context, config catalog.Config, client *http.Client) (*authorizer, error) {
	config, err := fromJava(config)
	if err != nil {
		return nil, err
	}
	a := &authorizer{config: config}
	switch kind := config["auth.type"]; {
	case kind == "" && config["credential"] == "", kind == "noop", kind == "basic":
	case kind == "", kind == "oauth2":
		a.fetch = clientCredentials(config, client)
	case kind == "google":
		a.fetch = googleToken(config)
	case kind == "entra":
		a.fetch = entraToken(config)
	default:
		return nil, failure.Refusef("auth.type %q is not supported, only oauth2, basic, google, entra and noop", kind)
	}
	if config["token"] != "" {
		a.token = &oauth2.Token{AccessToken: config["token"]}
	}
	if config.Enabled("rest.sigv4-enabled") {
		settings, err := catalog.LoadAWS(ctx, config, "rest")
		a.aws = &settings
		if err != nil {
			return nil, err
		}
	}
	return a, nil
}

// withToken returns an authorizer that signs as this one does, but sends a fixed token.
func (a *authorizer) withToken(token string) *authorizer {
	config := catalog.Merged(a.config, catalog.Config{"auth.type": ""})
	return &authorizer{config: config, aws: a.aws, token: &oauth2.Token{AccessToken: token}}
}

func clientCredentials(config catalog.Config, client *http.Client) tokenSource {
	id, secret, both := strings.Cut(config["credential"], ":")
	if !both {
		secret = id
		id = ""
	}
	flow := clientcredentials.Config{
		ClientID:       id,
		ClientSecret:   secret,
		Scopes:         strings.Fields(cmp.Or(config["scope"], "catalog")),
		AuthStyle:      oauth2.AuthStyleInParams,
		TokenURL:       cmp.Or(config["oauth2-server-uri"], strings.TrimRight(config["uri"], "/")+"/v1/oauth/tokens"),
		EndpointParams: url.Values{},
	}
	if config["auth.type"] == "oauth2" {
		option := func(name string) string {
			return config.First("auth.oauth2."+name, "auth.oauth2."+strings.ReplaceAll(name, "_", "-"))
		}
		flow.ClientID = option("client_id")
		flow.ClientSecret = option("client_secret")
		flow.TokenURL = option("token_url")
		flow.Scopes = strings.Fields(option("scope"))
		flow.AuthStyle = oauth2.AuthStyleInHeader
	}
	for _, parameter := range []string{"audience", "resource"} {
		if value := config[parameter]; value != "" {
			flow.EndpointParams.Set(parameter, value)
		}
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		token, err := flow.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			// The reply's body may repeat the secret.
			err = fmt.Errorf("the token server answered %s %s", refusal.Response.Status, refusal.ErrorCode)
		}
		return token, err
	}
}

func googleToken(config catalog.Config) tokenSource {
	scopes := strings.Fields(cmp.Or(config["auth.google.scopes"], "https://www.googleapis.com/auth/cloud-platform"))
	return func(ctx context.Context) (*oauth2.Token, error) {
		path := config.First("auth.google.credentials_path", "auth.google.credentials-path")
		if path == "" {
			source, err := google.DefaultTokenSource(ctx, scopes...)
			if err != nil {
				return nil, err
			}
			return source.Token()
		}
		key, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		account, err := google.JWTConfigFromJSON(key, scopes...)
		if err != nil {
			return nil, err
		}
		return account.TokenSource(ctx).Token()
	}
}

func entraToken(config catalog.Config) tokenSource {
	scopes := strings.Fields(cmp.Or(config["auth.entra.scopes"], "https://storage.azure.com/.default"))
	return func(ctx context.Context) (*oauth2.Token, error) {
		credential, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, err
		}
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: scopes})
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	}
}

// renew forgets the token, and reports whether a new one can be had.
func (a *authorizer) renew() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fetch != nil {
		a.token = nil
	}
	return a.fetch != nil
}

func (a *authorizer) currentToken(ctx context.Context) (*oauth2.Token, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fetch != nil && !a.token.Valid() {
		token, err := a.fetch(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot get a token for the catalog: %w; check its credential and token server", err)
		}
		a.token = token
	}
	return a.token, nil
}

func (a *authorizer) authorize(request *http.Request, body []byte) error {
	token, err := a.currentToken(request.Context())
	if a.config["auth.type"] == "basic" {
		request.SetBasicAuth(a.config["auth.basic.username"], a.config["auth.basic.password"])
	} else if token != nil {
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	if err != nil || a.aws == nil {
		return err
	}
	credentials, err := a.aws.Credentials.Retrieve(request.Context())
	if err != nil {
		return fmt.Errorf("there are no AWS credentials to sign the catalog's requests: %w", err)
	}
	if displaced := request.Header.Get("Authorization"); displaced != "" {
		request.Header.Set("Original-Authorization", displaced)
	}
	digest := sha256.Sum256(body)
	hash := hex.EncodeToString(digest[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	service := cmp.Or(a.config["rest.signing-name"], "execute-api")
	region := cmp.Or(a.config["rest.signing-region"], a.aws.Region)
	return sigv4.NewSigner().SignHTTP(request.Context(), credentials, request, hash, service, region, time.Now())
}
