package gcs

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/desilt/desilt/internal/store/object"
)

// transport adds the headers that Google's client leaves to it.
type transport struct {
	endpoint *url.URL
	// tokens is nil for anonymous access.
	tokens oauth2.TokenSource
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.URL.Query().Get("alt") == "media" {
		// Asking for gzip stops the service from unpacking an object that is stored so.
		request.Header.Set("Accept-Encoding", "gzip")
	}
	// A redirect must not carry the token elsewhere.
	if t.tokens != nil && request.URL.Scheme == t.endpoint.Scheme && request.URL.Host == t.endpoint.Host {
		token, err := t.tokens.Token()
		if err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, object.NoCredentials(err)
		}
		token.SetAuthHeader(request)
	}
	return object.Transport().RoundTrip(request)
}

// send makes a request that Google's client has no call for. The caller must close the reply. Body may be nil.
func (b *bucket) send(
	ctx context.Context, method, target string, header http.Header, body []byte,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	if len(body) > 0 {
		request.Body = io.NopCloser(object.Section(body))
		request.ContentLength = int64(len(body))
	}
	reply, err := b.client.Do(request)
	if err != nil {
		return nil, translate(err)
	}
	// An upload's "go on" shares its status with a redirect, which has stored nothing.
	if reply.StatusCode == statusResume && reply.Header.Get("Location") == "" {
		return reply, nil
	}
	if err := googleapi.CheckResponse(reply); err != nil {
		reply.Body.Close()
		return nil, translate(err)
	}
	return reply, nil
}

// drain reads a reply to its end, so that its connection can be used again.
func drain(reply *http.Response) {
	_, _ = io.Copy(io.Discard, reply.Body)
	reply.Body.Close()
}
