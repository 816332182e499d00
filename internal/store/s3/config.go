package s3

import (
	"cmp"
	"context"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/object"
)

const (
	credentialSources = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or the machine's role"
	defaultRegion     = "us-east-1"
)

// keyNames are the spellings of a key, its secret and its token, which must come from one source.
var keyNames = [][3]string{
	{"aws_access_key_id", "aws_secret_access_key", "aws_session_token"},
	{"access_key_id", "secret_access_key", "session_token"},
	{"s3.access-key-id", "s3.secret-access-key", "s3.session-token"},
	{"client.access-key-id", "client.secret-access-key", "client.session-token"},
}

// Config is AWS's standard configuration, with settings laid over it.
func Config(ctx context.Context, settings object.Settings) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(object.Tune)),
		config.WithRegion(settings.Given("aws_region", "aws_default_region", "region", "s3.region", "client.region")),
		config.WithSharedConfigProfile(settings.Given("aws_profile", "s3.profile-name", "client.profile-name")),
		config.WithCredentialsProvider(givenCredentials(settings)),
		config.WithLogger(logging.Nop{}),
	)
	if err != nil {
		return cfg, failure.Usagef("the AWS configuration cannot be read; check AWS_PROFILE and ~/.aws/config (%w)", err)
	}
	cfg.Region = cmp.Or(cfg.Region, defaultRegion)
	if !isBuiltInFactory(settings.Given("client.factory")) {
		return cfg, failure.Refusef("client.factory names Java code that Desilt cannot run; " +
			"if Desilt may work without it, pass --storage-option client.factory=false")
	}
	// A vended key is meant to be used as it is. The user's role is then only for reaching the catalog.
	if !hasVendedKey(settings) || settings.Offered(roleNames("s3")...) {
		cfg = AssumeRole(cfg, settings, "s3")
	}
	if settings.On("AWS_SKIP_SIGNATURE", "s3.anonymous") {
		cfg.Credentials = aws.AnonymousCredentials{}
	} else {
		cfg.Credentials = markedCredentials{cfg.Credentials}
	}
	return cfg, nil
}

func givenCredentials(settings object.Settings) aws.CredentialsProvider {
	for _, names := range keyNames {
		if settings[names[0]] != "" {
			return credentials.NewStaticCredentialsProvider(settings[names[0]], settings[names[1]], settings[names[2]])
		}
	}
	return nil
}

func hasVendedKey(settings object.Settings) bool {
	for _, names := range keyNames {
		if settings[names[0]] != "" {
			return settings.Offered(names[0]) && (settings[names[2]] == "" || settings.Offered(names[2]))
		}
	}
	return false
}

// tokenWithheld passes on only credentials that have no session token. A key alone signs requests, and is not sent.
type tokenWithheld struct {
	chain  aws.CredentialsProvider
	reason error
}

func (w tokenWithheld) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := w.chain.Retrieve(ctx)
	if err == nil && found.SessionToken != "" {
		return aws.Credentials{}, object.NoCredentials(w.reason)
	}
	return found, err
}

// credentialsFor returns the credentials that may be used at a custom endpoint.
func credentialsFor(
	endpoint *url.URL, settings object.Settings, chain aws.CredentialsProvider,
) aws.CredentialsProvider {
	_, signs := chain.(markedCredentials)
	if !signs || hasVendedKey(settings) {
		return chain
	}
	if err := settings.PermitOwnToken(endpoint, destination); err != nil {
		return tokenWithheld{chain: chain, reason: err}
	}
	return chain
}

// markedCredentials marks its errors as object.ErrCredentials, so that they are not retried as network errors.
type markedCredentials struct{ chain aws.CredentialsProvider }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := m.chain.Retrieve(ctx)
	if err != nil {
		return found, object.NoCredentials(err)
	}
	return found, nil
}

// customEndpoint returns nil for AWS's own. Standard is what the SDK found in the environment and the profile.
func customEndpoint(settings object.Settings, standard *string) (*url.URL, error) {
	endpoint := cmp.Or(settings.Given(destination.Names...), aws.ToString(standard), settings.Get("AWS_ENDPOINT"))
	if endpoint == "" {
		return nil, nil
	}
	return object.ParseEndpoint(endpoint, "https")
}
