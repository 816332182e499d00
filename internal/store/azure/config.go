package azure

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store/object"
)

const credentialSources = "AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY, AZURE_STORAGE_SAS_TOKEN, " +
	"AZURE_CLIENT_ID or az login"

// domains are Microsoft's. Only they may receive a token, since a table's metadata can name any host.
var domains = []string{
	".core.windows.net",
	".core.chinacloudapi.cn",
	".core.usgovcloudapi.net",
	".storage.azure.net",
	".fabric.microsoft.com",
}

// IsHost reports whether a host is one of Azure Storage or OneLake.
func IsHost(host string) bool {
	return !strings.ContainsAny(host, `?#@\:`) &&
		slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, domain) })
}

// Vocabulary sorts the settings that are meant for Azure.
var Vocabulary = object.Vocabulary{
	Own: []string{"adls.*", "azure_*"},
	Known: []string{
		"azure_storage_account", "azure_storage_account_name", "azure_storage_account_key", "azure_storage_key",
		"azure_storage_connection_string", "azure_storage_sas_token", "azure_storage_sas_key", "azure_storage_token",
		"azure_storage_endpoint", "azure_skip_signature", "azure_allow_http",
		"azure_client_id", "azure_client_secret", "azure_tenant_id",
		"adls.account-name", "adls.account-key", "adls.auth.shared-key.*", "adls.connection-string*", "adls.sas-token*",
		"adls.token", "adls.client-id", "adls.client-secret", "adls.tenant-id", "adls.endpoint", "adls.anon",
		"adls.refresh-credentials-*",
	},
	Refused: []string{"adls.credential", "adls.token-credential-provider"},
}

var destination = object.Destination{
	Names: []string{"AZURE_STORAGE_ENDPOINT", "adls.endpoint"}, Property: "adls.endpoint", IsVendors: IsHost,
}

// The settings that give each kind of credential.
var (
	keyNames = []string{
		"AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY", "account_key", "adls.account-key",
		"adls.auth.shared-key.account.key",
	}
	sasNames    = []string{"AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY", "sas_token", "adls.sas-token"}
	tokenNames  = []string{"AZURE_STORAGE_TOKEN", "bearer_token", "adls.token"}
	secretNames = []string{"azure_client_secret", "adls.client-secret"}
)

// address is where a container is.
type address struct{ container, account, host string }

// Open takes container@account.dfs.core.windows.net, or a bare container of the configured account.
// It sends no request.
func Open(_ context.Context, authority string, settings object.Settings) (object.Bucket, error) {
	var a address
	a.container, a.host, _ = strings.Cut(authority, "@")
	a.account, _, _ = strings.Cut(a.host, ".")
	configured := settings.Get("AZURE_STORAGE_ACCOUNT_NAME",
		"AZURE_STORAGE_ACCOUNT", "account_name", "adls.account-name", "adls.auth.shared-key.account.name")
	a.account = cmp.Or(a.account, configured)
	if !strings.Contains(a.host, ".") {
		a.host = a.account + ".dfs.core.windows.net"
	}
	client, err := a.connect(settings, configured == "" || configured == a.account)
	if err != nil {
		return nil, err
	}
	endpoint, err := object.ParseEndpoint(client.URL(), "https")
	if err != nil {
		return nil, err
	}
	return &bucket{
		client: client,
		traits: object.Traits{Endpoint: endpoint.Host, Credentials: credentialSources, DeleteBatch: 256},
	}, nil
}

// connect uses the configured key or SAS token only for its own account.
func (a address) connect(settings object.Settings, ownAccount bool) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: object.NewClient(object.Transport()),
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}}
	sasSources := []string{"adls.sas-token." + a.host, "adls.sas-token." + a.account}
	sas := settings.Given(sasSources...)
	connection := settings.Get(
		"adls.connection-string."+a.account, "AZURE_STORAGE_CONNECTION_STRING", "adls.connection-string")
	if sas == "" && connection != "" && a.matches(connection) {
		client, err := container.NewClientFromConnectionString(connection, a.container, options)
		if err != nil {
			return nil, failure.Usagef("the Azure connection string is malformed; copy it again from the portal")
		}
		return client, nil
	}
	endpoint, err := a.endpoint(settings)
	if err != nil {
		return nil, err
	}
	target := endpoint.String() + "/" + url.PathEscape(a.container)
	// permit takes the settings that give the credential which is about to be used.
	permit := func(sources []string) error {
		if settings.Offered(sources...) {
			return nil
		}
		return settings.PermitOwnToken(endpoint, destination)
	}
	if sas == "" && ownAccount {
		if key := settings.Get(keyNames...); key != "" {
			// A signature does not cover the host, so its receiver could use it at the real account.
			if err := permit(keyNames); err != nil {
				return nil, err
			}
			credential, err := container.NewSharedKeyCredential(a.account, key)
			if err != nil {
				return nil, failure.Usagef("the Azure account key is not base64; copy it again from the portal")
			}
			return container.NewClientWithSharedKeyCredential(target, credential, options)
		}
		sasSources = sasNames
		sas = settings.Get(sasSources...)
	}
	if sas != "" {
		if err := permit(sasSources); err != nil {
			return nil, err
		}
		return container.NewClientWithNoCredential(target+"?"+strings.TrimPrefix(sas, "?"), options)
	}
	if settings.On("AZURE_SKIP_SIGNATURE", "adls.anon") {
		return container.NewClientWithNoCredential(target, options)
	}
	identitySources := secretNames
	if settings.Get(tokenNames...) != "" {
		identitySources = tokenNames
	}
	if err := permit(identitySources); err != nil {
		return nil, err
	}
	return container.NewClient(target, newIdentity(settings), options)
}

// matches reports whether a connection string is for this account.
func (a address) matches(connection string) bool {
	return a.account == "" ||
		strings.Contains(connection+";", "AccountName="+a.account+";") ||
		strings.Contains(connection, "//"+a.account+".")
}

// endpoint returns the account's Blob endpoint, which serves ADLS and OneLake too.
func (a address) endpoint(settings object.Settings) (*url.URL, error) {
	endpoint := settings.Get(destination.Names...)
	switch {
	case a.account == "":
		return nil, failure.Usagef("container %s has no account; use abfss://%[1]s@ACCOUNT.dfs.core.windows.net/, "+
			"or set AZURE_STORAGE_ACCOUNT_NAME", a.container)
	case endpoint == "" && !IsHost(a.host):
		return nil, failure.Usagef("%s is no host of Azure Storage; set AZURE_STORAGE_ENDPOINT to use it", a.host)
	}
	return object.ParseEndpoint(cmp.Or(endpoint, strings.Replace(a.host, ".dfs.", ".blob.", 1)), "https")
}

// identity marks its errors as object.ErrCredentials, so that they are not retried as network errors.
type identity struct {
	token string
	chain azcore.TokenCredential
	err   error
}

func newIdentity(settings object.Settings) (id identity) {
	id.token = settings.Get(tokenNames...)
	if id.token != "" {
		return id
	}
	if secret := settings.Given(secretNames...); secret != "" {
		tenant := settings.Get("AZURE_TENANT_ID", "adls.tenant-id")
		client := settings.Get("AZURE_CLIENT_ID", "adls.client-id")
		id.chain, id.err = azidentity.NewClientSecretCredential(tenant, client, secret, nil)
	} else {
		id.chain, id.err = azidentity.NewDefaultAzureCredential(nil)
	}
	return id
}

func (id identity) GetToken(
	ctx context.Context, options policy.TokenRequestOptions,
) (token azcore.AccessToken, err error) {
	if id.token != "" {
		return azcore.AccessToken{Token: id.token, ExpiresOn: time.Now().Add(time.Hour)}, nil
	}
	err = id.err
	if err == nil {
		token, err = id.chain.GetToken(ctx, options)
	}
	if err != nil {
		return token, object.NoCredentials(errors.New(strings.Join(strings.Fields(err.Error()), " ")))
	}
	return token, nil
}
