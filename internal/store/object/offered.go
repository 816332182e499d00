package object

import (
	"net/url"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
)

// offeredPrefix marks the key of a setting that a catalog's server supplied, and not the user.
const offeredPrefix = "offered."

// Offer lays what a catalog's server supplied over the user's own settings, and marks it as offered.
// A setting that is later added under the plain key counts as the user's, and wins.
func Offer(own map[string]string, offers ...map[string]string) map[string]string {
	settings := map[string]string{}
	for key, value := range own {
		settings[key] = value
	}
	for _, offer := range offers {
		for key, value := range offer {
			delete(settings, key)
			delete(settings, offeredPrefix+key)
			if ownValue, set := own[key]; set && ownValue == value {
				settings[key] = value
			} else {
				settings[offeredPrefix+key] = value
			}
		}
	}
	return settings
}

// Offered reports whether the setting that Given would return came from a catalog's server.
func (s Settings) Offered(names ...string) bool {
	for _, name := range names {
		key := strings.ToLower(name)
		if s[key] != "" {
			return s[offeredPrefix+key] == s[key]
		}
	}
	return false
}

// Destination describes a vendor's endpoints.
type Destination struct {
	// Names are the settings and variables that name an endpoint, in order of precedence.
	Names []string
	// Property is the setting that messages recommend.
	Property string
	// IsVendors reports whether a host belongs to the vendor's storage service.
	IsVendors func(host string) bool
}

// PermitOwnToken refuses unless a token of the user or the machine may be sent to the endpoint. That is so for the
// vendor's hosts and for an endpoint that the user set, but not for one that only a catalog names.
func (s Settings) PermitOwnToken(endpoint *url.URL, vendor Destination) error {
	if !s.Offered(vendor.Names...) || endpoint.Scheme == "https" && vendor.IsVendors(endpoint.Hostname()) {
		return nil
	}
	setByUser := func(name string) bool {
		own := Settings{}
		if !s.Offered(name) {
			own = s
		}
		chosen, err := ParseEndpoint(own.Get(name), "https")
		return err == nil && chosen.Scheme == endpoint.Scheme && chosen.Host == endpoint.Host
	}
	if slices.ContainsFunc(vendor.Names, setByUser) {
		return nil
	}
	return failure.Refusef("the catalog names the endpoint %s://%s and gives no credentials for it, so your own token "+
		"would go there; if you trust that host, set %s to it in the catalog's configuration",
		endpoint.Scheme, endpoint.Host, vendor.Property)
}
