package object

import (
	"errors"
	"net/http"
)

const maxRedirects = 10

// NewClient returns an HTTP client that follows a redirect only with the same method. Go's default follows 301, 302
// and 303 with a GET, whose success would pass for that of the write. The caller gets such a redirect as the reply.
func NewClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: keepMethod}
}

func keepMethod(next *http.Request, earlier []*http.Request) error {
	if next.Method != earlier[0].Method {
		return http.ErrUseLastResponse
	}
	if len(earlier) >= maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}
