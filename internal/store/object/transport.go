package object

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
)

const (
	dialTimeout = 5 * time.Second
	// stallTimeout ends a connection on which nothing moves, however large the transfer.
	stallTimeout = 30 * time.Second
)

// Tune sets a transport up for many requests in flight.
func Tune(t *http.Transport) {
	t.MaxIdleConns = 0
	t.MaxIdleConnsPerHost = 2 * Concurrency
	t.MaxConnsPerHost = 0
	t.IdleConnTimeout = stallTimeout / 2
	t.ReadBufferSize = 32 << 10
	t.DisableCompression = true
	// HTTP/2 would put every transfer on one connection.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	dialer := net.Dialer{Timeout: dialTimeout}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return deadlineConn{conn}, nil
	}
}

// Transport returns the tuned transport that the process shares.
var Transport = sync.OnceValue(func() *http.Transport {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment}
	Tune(t)
	return t
})

// deadlineConn fails a read or a write that stalls.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// Range formats the arguments of Bucket.Get as an HTTP header, which is empty for a whole object.
func Range(offset, length int64) string {
	switch {
	case length > 0:
		return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
	case offset > 0:
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return ""
}

// ParseEndpoint reads an endpoint, which gets the scheme if it has none.
func ParseEndpoint(endpoint, scheme string) (*url.URL, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = scheme + "://" + endpoint
	}
	u, err := url.Parse(strings.TrimSuffix(endpoint, "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, failure.Usagef("the store's endpoint is not a URL; spell it like https://host:9000")
	}
	return u, nil
}
