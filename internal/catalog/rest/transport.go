package rest

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/catalog"
)

// longestThrottle is how long one request may wait in all for a server that asks it to come back later.
const longestThrottle = time.Minute

// transport is used for the catalog and for its token server alike.
type transport struct {
	next http.RoundTripper
}

// RoundTrip resends a request that was throttled, and so not carried out. A 503 does not promise that,
// so after waiting as asked it is left to the caller, who knows whether the request may be repeated.
func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	request = request.Clone(ctx)
	// When a redirect leaves the host, Go drops only this one of the headers that carry a token.
	if request.Response != nil && request.Header.Get("Authorization") == "" {
		request.Header.Del("Original-Authorization")
		request.Header.Del("X-Amz-Security-Token")
	}
	deadline := time.Now().Add(longestThrottle)
	for least := 100 * time.Millisecond; ; least *= 2 {
		response, err := t.next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		throttled := response.StatusCode == http.StatusTooManyRequests
		pause := retryAfter(response.Header.Get("Retry-After"))
		if throttled {
			pause = max(pause, least)
		}
		if pause > time.Until(deadline) {
			return response, nil
		}
		if response.StatusCode == http.StatusServiceUnavailable {
			_ = retry.Sleep(ctx, pause) // The next attempt reports an ended context.
		}
		if !throttled {
			return response, nil
		}
		response.Body.Close()
		if err := retry.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		request = request.Clone(ctx)
		if request.GetBody != nil {
			request.Body, err = request.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

// retryAfter reads a number of seconds or a date. Anything else gives no pause.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

// configuredHeaders returns the header.* properties.
func configuredHeaders(config catalog.Config) http.Header {
	headers := http.Header{}
	for key, value := range config {
		if name, isHeader := strings.CutPrefix(key, "header."); isHeader {
			headers.Set(name, value)
		}
	}
	return headers
}

// withHeaders adds the headers that a request lacks.
type withHeaders struct {
	next    http.RoundTripper
	headers http.Header
}

func (t withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	redirectedAway := first.URL.Host != request.URL.Host
	for name, values := range t.headers {
		if request.Header[name] == nil && !redirectedAway {
			request.Header[name] = values
		}
	}
	return t.next.RoundTrip(request)
}
