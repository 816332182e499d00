package azure

import (
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/object"
)

// Open sends no request, so these only spell addresses.
func TestAddressesAndWhichCredentialGoesThere(t *testing.T) {
	const connection = "DefaultEndpointsProtocol=https;AccountName=mine;AccountKey=a2V5;" +
		"EndpointSuffix=core.chinacloudapi.cn"
	for _, c := range []struct{ authority, key, value, want string }{
		{"c@me.dfs.core.windows.net", "", "", "https://me.blob.core.windows.net/c"},
		{"My Space@onelake.dfs.fabric.microsoft.com", "", "", "https://onelake.blob.fabric.microsoft.com/My%20Space"},
		{"c", "azure_storage_account_name", "me", "https://me.blob.core.windows.net/c"},
		{"c@me.dfs.core.windows.net", "adls.sas-token.me.dfs.core.windows.net", "sig=x",
			"https://me.blob.core.windows.net/c?sig=x"},
		{"c@you.dfs.core.windows.net", "adls.sas-token.me.dfs.core.windows.net", "sig=x",
			"https://you.blob.core.windows.net/c"},
		{"c", "azure_storage_connection_string", connection, "https://mine.blob.core.chinacloudapi.cn/c"},
		{"c@you.dfs.core.windows.net", "azure_storage_connection_string", connection, "https://you.blob.core.windows.net/c"},
		{"c", "", "", "has no account"},
		{"c@me.invalid", "", "", "no host of Azure"},
		{"c@me.invalid#.core.windows.net", "", "", "no host of Azure"},
	} {
		b, err := Open(t.Context(), c.authority, object.Settings{"bearer_token": "dummy", c.key: c.value})
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.authority, err, c.want)
		} else if err == nil && b.(*bucket).client.URL() != c.want {
			t.Errorf("%s: got %s, want %s", c.authority, b.(*bucket).client.URL(), c.want)
		}
	}
}
