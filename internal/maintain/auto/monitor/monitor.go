// Package monitor serves a running service's metrics, health check and report. It can change nothing.
package monitor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/maintain/auto"
)

const clientTimeout = 30 * time.Second

// Service is the part of an auto.Service that the monitor shows.
type Service interface {
	Status() *auto.Status
	Stalled() error
}

// Monitor is a running HTTP server.
type Monitor struct {
	URL    string
	server *http.Server
}

// Start listens on PORT, :PORT or HOST:PORT. Without a host, that is on loopback.
func Start(address string, service Service, roots []string) (*Monitor, error) {
	address, err := completeAddress(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen another address", err)
	}
	handler := routes(service, roots)
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		handler = localOnly(handler)
	}
	server := &http.Server{Handler: handler, ReadTimeout: clientTimeout, WriteTimeout: clientTimeout}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	return &Monitor{"http://" + listener.Addr().String(), server}, nil
}

// Close stops the server.
func (m *Monitor) Close() error { return m.server.Close() }

// completeAddress turns PORT or :PORT into an address on loopback.
func completeAddress(address string) (string, error) {
	full := address
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	host, port, err := net.SplitHostPort(full)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil {
		return "", failure.Usagef("cannot listen on %q; write a port or an address, like 9464 or 10.0.0.5:9464", address)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// localOnly guards against DNS rebinding, by which a web page could point its own name at loopback and read the report.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") {
			http.Error(w, "on loopback, only localhost and IP addresses are answered", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// routes ignores errors of writing, which mean that the client has gone.
func routes(service Service, roots []string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{service}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := service.Stalled(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(service.Status())
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = report.Write(w, page(service.Status(), roots))
	})
	return mux
}
