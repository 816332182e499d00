package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/catalog"
	objectstore "github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const readTries = 4

// restClient sends authorised requests to a REST catalog.
type restClient struct {
	config catalog.Config
	base   *url.URL
	// root is the path between the uri and those of requests, and service names what should answer there.
	root, service string
	http          *http.Client
	auth          *authorizer
}

func newRESTClient(ctx context.Context, config catalog.Config) (*restClient, error) {
	base, err := url.Parse(strings.TrimRight(config["uri"], "/"))
	if err != nil || base.Host == "" {
		return nil, failure.Usagef("its uri must look like https://host/path")
	}
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.DialContext = (&net.Dialer{Timeout: catalog.ConnectTimeout}).DialContext
	network.TLSClientConfig, err = tlsSettings(config)
	if err != nil {
		return nil, err
	}
	c := &restClient{config: config, base: base, http: objectstore.NewClient(transport{network})}
	c.root = "/v1/"
	c.service = "an Iceberg REST catalog"
	c.http.Timeout = catalog.RequestTimeout
	tokenClient := *c.http
	tokenClient.Transport = withHeaders{next: c.http.Transport, headers: configuredHeaders(config)}
	c.auth, err = newAuthorizer(ctx, config, &tokenClient)
	return c, err
}

// withToken returns a client that sends a table's own token, if there is one, in place of the catalog's.
func (c *restClient) withToken(token string) *restClient {
	if token == "" {
		return c
	}
	scoped := *c
	scoped.auth = c.auth.withToken(token)
	return &scoped
}

func tlsSettings(config catalog.Config) (*tls.Config, error) {
	settings := &tls.Config{}
	if path := config["ssl.cabundle"]; path != "" {
		bundle, err := os.ReadFile(path)
		settings.RootCAs = x509.NewCertPool()
		if err != nil || !settings.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, failure.Usagef("its ssl.cabundle, %s, is not a readable file of PEM certificates", path)
		}
	}
	if path := config["ssl.client.cert"]; path != "" {
		certificate, err := tls.LoadX509KeyPair(path, config.First("ssl.client.key", "ssl.client.cert"))
		if err != nil {
			return nil, failure.Usagef("cannot load its ssl.client certificate: %v", err)
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return settings, nil
}

// replyError is a reply other than success.
type replyError struct {
	status  int
	host    string
	message string
}

func (e *replyError) Error() string {
	text := fmt.Sprintf("the catalog at %s answered %d %s: %s", e.host, e.status, http.StatusText(e.status), e.message)
	text = strings.TrimSuffix(text, ": ")
	if e.status == http.StatusUnauthorized || e.status == http.StatusForbidden {
		return text + "; check the catalog's credential or token, and what it may do"
	}
	return text
}

// statusOf returns the status of a reply, or 0 if there was none.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*replyError](err); ok {
		return reply.status
	}
	return 0
}

// get repeats a request that meets a passing fault. The path is below the root, and escaped.
func (c *restClient) get(ctx context.Context, path string, query url.Values, reply any) error {
	target := strings.TrimSuffix(path+"?"+query.Encode(), "?")
	return retry.NewBackoff(200*time.Millisecond, time.Second).Do(ctx, readTries, isTransient, func() error {
		return c.send(ctx, http.MethodGet, target, nil, reply)
	})
}

// isTransient leaves out timeouts and throttling, which have used up the user's patience already.
func isTransient(err error) bool {
	if statusOf(err) >= 500 {
		return true
	}
	network, unanswered := errors.AsType[net.Error](err)
	return unanswered && !network.Timeout()
}

// send makes a request once, and again only if its token had lapsed.
func (c *restClient) send(ctx context.Context, method, path string, body, reply any) error {
	var content []byte
	if body != nil {
		content = metadata.JSON(body)
	}
	err := c.exchange(ctx, method, path, content, reply)
	const authenticationTimeout = 419
	status := statusOf(err)
	lapsed := status == http.StatusUnauthorized || status == authenticationTimeout
	if lapsed && c.auth.renew() {
		err = c.exchange(ctx, method, path, content, reply)
	}
	return err
}

func (c *restClient) exchange(ctx context.Context, method, path string, content []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+c.root+path, bytes.NewReader(content))
	if err != nil {
		return failure.Usagef("the catalog's uri and prefix do not make a valid URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "desilt")
	request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	maps.Copy(request.Header, configuredHeaders(c.config))
	if err := c.auth.authorize(request, content); err != nil {
		return err
	}
	response, err := c.http.Do(request)
	var text []byte
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(response.Body)
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot reach the catalog at %s: %w; check its uri", c.base.Host, withoutURL(err))
	case response.StatusCode >= 300 && response.StatusCode < 400:
		return &replyError{response.StatusCode, c.base.Host, redirectAdvice(response)}
	case response.StatusCode >= 400:
		var problem struct {
			Error struct{ Message string }
			// Message is where Unity Catalog puts it.
			Message string
		}
		_ = json.Unmarshal(text, &problem) // A proxy's page has no message worth showing.
		return &replyError{response.StatusCode, c.base.Host, cmp.Or(problem.Error.Message, problem.Message)}
	case reply != nil && json.Unmarshal(text, reply) != nil:
		return fmt.Errorf("%s did not answer as %s; check the catalog's uri", c.base.Host, c.service)
	}
	return nil
}

// redirectAdvice names only the host that a redirect leads to, since the rest may hold a token.
func redirectAdvice(response *http.Response) string {
	target, err := response.Location()
	if err != nil {
		return "check the catalog's uri"
	}
	return fmt.Sprintf("a commit cannot follow this redirect; set the catalog's uri to its address at %s://%s",
		target.Scheme, target.Host)
}

// withoutURL drops the URL, which may hold a token, and keeps the error a net.Error.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return &url.Error{Op: failed.Op, URL: "/", Err: failed.Err}
	}
	return err
}
