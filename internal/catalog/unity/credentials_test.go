package unity

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/desilt/desilt/internal/catalog"
)

func TestALentSASTokenNamesTheTablesAccount(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"azure_user_delegation_sas": {"sas_token": "sig=lent"}}`)
	}))
	defer server.Close()
	c, err := Open(t.Context(), "main", catalog.Config{"uri": server.URL})
	if err != nil {
		t.Fatal(err)
	}
	lent, err := c.borrow(t.Context(), &tableInfo{Location: "abfss://box@account.dfs.core.windows.net/t"}, "READ")
	if err != nil || !maps.Equal(lent.Settings, map[string]string{"adls.sas-token.account": "sig=lent"}) {
		t.Errorf("got %v, %v", lent.Settings, err)
	}
}
