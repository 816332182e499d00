package unity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/catalog/rest"
	"github.com/desilt/desilt/internal/store"
)

type temporaryCredentials struct {
	AWS *struct {
		KeyID  string `json:"access_key_id"`
		Secret string `json:"secret_access_key"`
		Token  string `json:"session_token"`
	} `json:"aws_temp_credentials"`
	AzureSAS *struct {
		Token string `json:"sas_token"`
	} `json:"azure_user_delegation_sas"`
	AzureEntra *struct {
		Token string `json:"aad_token"`
	} `json:"azure_aad"`
	Google *struct {
		Token string `json:"oauth_token"`
	} `json:"gcp_oauth_token"`
	// Expires is in milliseconds since 1970.
	Expires int64 `json:"expiration_time"`
}

func inBucket(location string) bool {
	scheme, _, _ := store.ParseURL(store.Canonical(location))
	return scheme == "s3" || scheme == "gs" || scheme == "abfss"
}

// credentials settles for reading if the user may not write, so that the table can still be measured.
func (c *Catalog) credentials(ctx context.Context, table *tableInfo, forWriting bool) (catalog.Credentials, error) {
	if forWriting {
		lent, err := c.borrow(ctx, table, "READ_WRITE")
		if rest.Status(err) != http.StatusForbidden {
			return lent, explainLoan(err)
		}
	}
	lent, err := c.borrow(ctx, table, "READ")
	lent.ReadOnly = true
	return lent, explainLoan(err)
}

func explainLoan(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot get temporary credentials: %w; grant EXTERNAL USE SCHEMA, "+
		"or set the catalog's unity.temporary-credentials to false to use your own", err)
}

func (c *Catalog) borrow(ctx context.Context, table *tableInfo, operation string) (catalog.Credentials, error) {
	var reply temporaryCredentials
	var lent catalog.Credentials
	request := map[string]string{"table_id": table.ID, "operation": operation}
	if err := c.api.Post(ctx, "temporary-table-credentials", request, &reply); err != nil {
		return lent, err
	}
	switch {
	case reply.AWS != nil:
		lent.Settings = map[string]string{
			"s3.access-key-id":     reply.AWS.KeyID,
			"s3.secret-access-key": reply.AWS.Secret,
			"s3.session-token":     reply.AWS.Token,
		}
	case reply.AzureSAS != nil:
		// A token that names its account comes before any key in the environment.
		_, authority, _ := store.ParseURL(table.Location)
		_, host, _ := strings.Cut(authority, "@")
		account, _, _ := strings.Cut(host, ".")
		lent.Settings = map[string]string{"adls.sas-token." + account: reply.AzureSAS.Token}
	case reply.AzureEntra != nil:
		lent.Settings = map[string]string{"adls.token": reply.AzureEntra.Token}
	case reply.Google != nil:
		lent.Settings = map[string]string{"gcs.oauth2.token": reply.Google.Token}
	default:
		return lent, errors.New("the reply holds none for S3, Azure or GCS")
	}
	if reply.Expires > 0 {
		lent.Expires = time.UnixMilli(reply.Expires)
	}
	return lent, nil
}
