package rest

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
)

// javaManagers maps the classes that rest.auth.type may name to its short values.
var javaManagers = map[string]string{
	"org.apache.iceberg.rest.auth.NoopAuthManager":  "none",
	"org.apache.iceberg.rest.auth.BasicAuthManager": "basic",
	"org.apache.iceberg.rest.auth.OAuth2Manager":    "oauth2",
	"org.apache.iceberg.aws.RESTSigV4AuthManager":   "sigv4",
	"org.apache.iceberg.gcp.auth.GoogleAuthManager": "google",
}

// fromJava returns the configuration with Java's rest.auth.* properties spelled as PyIceberg's.
func fromJava(given catalog.Config) (catalog.Config, error) {
	config := catalog.Merged(given)
	javaType := func(property string) string {
		return cmp.Or(javaManagers[given[property]], strings.ToLower(given[property]))
	}
	property := "rest.auth.type"
	if javaType(property) == "sigv4" {
		config["rest.sigv4-enabled"] = "true"
		property = "rest.auth.sigv4.delegate-auth-type"
	}
	switch javaType(property) {
	case "", "oauth2":
	case "none":
		config["auth.type"] = "noop"
		delete(config, "token")
	case "basic":
		config["auth.type"] = "basic"
		config["auth.basic.username"] = given["rest.auth.basic.username"]
		config["auth.basic.password"] = given["rest.auth.basic.password"]
	case "google":
		config["auth.type"] = "google"
		config["auth.google.credentials_path"] = given["gcp.auth.credentials-path"]
		config["auth.google.scopes"] = strings.ReplaceAll(given["gcp.auth.scopes"], ",", " ")
	default:
		return nil, failure.Refusef("%s %q is not supported, only none, basic, oauth2, sigv4 and google",
			property, given[property])
	}
	return config, nil
}

// checkOwnToken refuses if the server's configuration would get it a cloud token that the user did not mean it to have.
func checkOwnToken(own, merged *restClient) error {
	kind := merged.auth.config["auth.type"]
	isCloudToken := kind == "google" || kind == "entra"
	if isCloudToken && kind != own.auth.config["auth.type"] {
		return failure.Refusef("the catalog asks for your own %s token; if you trust it, set auth.type to %[1]s", kind)
	}
	ownKind := own.auth.config["auth.type"]
	usesCloudIdentity := ownKind == "google" || ownKind == "entra" || merged.auth.aws != nil
	if usesCloudIdentity && origin(own.base) != origin(merged.base) {
		return failure.Refusef("the catalog names another address for itself, %s, so your own cloud token would go "+
			"there; if you trust that host, set the catalog's uri to it", origin(merged.base))
	}
	return nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.TrimSuffix(u.Host, ":443") }
