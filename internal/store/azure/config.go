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
	sas := settings.Given("adls.sas-token."+a.host, "adls.sas-token."+a.account)
	connection := settings.Get(
		"adls.connection-string."+a.account, "AZURE_STORAGE_CONNECTION_STRING", "adls.connection-string")
	if sas == "" && connection != "" && a.matches(connection) {
		client, err := container.NewClientFromConnectionString(connection, a.container, options)
		if err != nil {
			return nil, failure.Usagef("the Azure connection string is malformed; copy it again from the portal")
		}
		return client, nil
	}
	target, err := a.url(settings)
	if err != nil {
		return nil, err
	}
	if sas == "" && ownAccount {
		key := settings.Get("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY",
			"account_key", "adls.account-key", "adls.auth.shared-key.account.key")
		if key != "" {
			credential, err := container.NewSharedKeyCredential(a.account, key)
			if err != nil {
				return nil, failure.Usagef("the Azure account key is not base64; copy it again from the portal")
			}
			return container.NewClientWithSharedKeyCredential(target, credential, options)
		}
		sas = settings.Get("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY", "sas_token", "adls.sas-token")
	}
	if sas != "" {
		return container.NewClientWithNoCredential(target+"?"+strings.TrimPrefix(sas, "?"), options)
	}
	if settings.On("AZURE_SKIP_SIGNATURE") {
		return container.NewClientWithNoCredential(target, options)
	}
	return container.NewClient(target, newIdentity(settings), options)
}

// matches reports whether a connection string is for this account.
func (a address) matches(connection string) bool {
	return a.account == "" ||
		strings.Contains(connection+";", "AccountName="+a.account+";") ||
		strings.Contains(connection, "//"+a.account+".")
}

// url names the container at the Blob endpoint, which serves ADLS and OneLake too.
func (a address) url(settings object.Settings) (string, error) {
	endpoint := settings.Get("AZURE_STORAGE_ENDPOINT", "adls.endpoint")
	switch {
	case a.account == "":
		return "", failure.Usagef(
			"container %s has no account; use abfss://%[1]s@ACCOUNT.dfs.core.windows.net/, or set AZURE_STORAGE_ACCOUNT_NAME",
			a.container)
	case endpoint == "" && !IsHost(a.host):
		return "", failure.Usagef("%s is no host of Azure Storage; set AZURE_STORAGE_ENDPOINT to use it", a.host)
	}
	u, err := object.ParseEndpoint(cmp.Or(endpoint, strings.Replace(a.host, ".dfs.", ".blob.", 1)), "https")
	if err != nil {
		return "", err
	}
	return u.String() + "/" + url.PathEscape(a.container), nil
}

// identity marks its errors as object.ErrCredentials, so that they are not retried as network errors.
type identity struct {
	token string
	chain azcore.TokenCredential
	err   error
}

func newIdentity(settings object.Settings) (id identity) {
	id.token = settings.Get("AZURE_STORAGE_TOKEN", "bearer_token", "adls.token")
	if id.token != "" {
		return id
	}
	if secret := settings.Given("azure_client_secret", "adls.client-secret"); secret != "" {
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
