package sql

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog"
)

// The values of MySQL's ssl-mode.
const (
	tlsDisabled    = "disabled"
	tlsPreferred   = "preferred"
	tlsRequired    = "required"
	verifyCA       = "verify_ca"
	verifyIdentity = "verify_identity"
)

// mysqlSource returns the driver's name for the database at a URI.
func mysqlSource(uri *url.URL) (string, error) {
	options := mysql.NewConfig()
	options.User = uri.User.Username()
	options.Passwd, _ = uri.User.Password()
	options.Net = "tcp"
	options.Addr = uri.Host
	options.DBName = strings.TrimPrefix(uri.Path, "/")
	options.Timeout = catalog.ConnectTimeout
	query := uri.Query()
	wanted, err := takeTLSOptions(query)
	if err != nil {
		return "", err
	}
	options.TLSConfig, err = wanted.register(uri.Hostname())
	return strings.TrimSuffix(options.FormatDSN()+"&"+query.Encode(), "&"), err
}

// tlsOptions has the URI's options for TLS, with their names in lower case and without separators.
type tlsOptions map[string]string

// takeTLSOptions removes from the query the spellings of SQLAlchemy's drivers and of JDBC.
func takeTLSOptions(query url.Values) (tlsOptions, error) {
	options := tlsOptions{}
	for key := range query {
		name := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))
		switch name {
		case "sslmode", "sslca", "sslcert", "sslkey", "sslverifycert", "sslverifyidentity", "sslcheckhostname",
			"ssldisabled", "ssl", "usessl", "requiressl", "verifyservercertificate":
			options[name] = query.Get(key)
			query.Del(key)
		default:
			isSecurity := strings.Contains(name, "ssl") || strings.Contains(name, "keystore") ||
				strings.Contains(name, "tls") && name != "tls"
			if isSecurity {
				return nil, failure.Refusef("the option %s in its uri is not supported; use ssl_ca, ssl_cert, "+
					"ssl_key and ssl_mode", key)
			}
		}
	}
	// The driver's own option would override the others.
	if query.Has("tls") && len(options) > 0 {
		return nil, failure.Usagef("its uri has both tls and ssl options; keep one kind")
	}
	return options, nil
}

// is reports whether any of the options is set to value. One that is no boolean counts as true.
func (o tlsOptions) is(value bool, names ...string) bool {
	for _, name := range names {
		given, err := strconv.ParseBool(o[name])
		if o[name] != "" && (given || err != nil) == value {
			return true
		}
	}
	return false
}

func (o tlsOptions) mode() string {
	mode := strings.ReplaceAll(strings.ToLower(o["sslmode"]), "-", "_")
	verifies := o["sslca"] != "" || o.is(true, "sslverifycert", "verifyservercertificate")
	switch {
	case mode != "" && mode != tlsRequired && mode != tlsPreferred:
		return mode
	case o.is(true, "sslverifyidentity", "sslcheckhostname"):
		return verifyIdentity
	case verifies && o.is(false, "sslverifyidentity", "sslcheckhostname"):
		return verifyCA
	case verifies:
		return verifyIdentity
	case o["sslcert"] != "" || o.is(true, "ssl", "usessl", "requiressl"):
		return tlsRequired
	case o.is(true, "ssldisabled") || o.is(false, "ssl", "usessl"):
		return cmp.Or(mode, tlsDisabled)
	}
	return cmp.Or(mode, tlsPreferred)
}

// register returns the value of the driver's tls option. With a registered one, it never falls back on plain text.
func (o tlsOptions) register(host string) (string, error) {
	config := &tls.Config{ServerName: host}
	if path := o["sslca"]; path != "" {
		bundle, err := os.ReadFile(path)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(bundle) {
			return "", failure.Usagef("its ssl_ca, %s, is not a readable file of PEM certificates", path)
		}
	}
	if path := o["sslcert"]; path != "" {
		certificate, err := tls.LoadX509KeyPair(path, cmp.Or(o["sslkey"], path))
		if err != nil {
			return "", failure.Usagef("cannot load its ssl_cert and ssl_key: %v", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	switch mode := o.mode(); mode {
	case tlsDisabled:
		return "false", nil
	case tlsPreferred:
		return "preferred", nil
	case tlsRequired:
		config.InsecureSkipVerify = true
	case verifyCA:
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
	case verifyIdentity:
	default:
		return "", failure.Usagef("its ssl_mode is %q; use disabled, preferred, required, verify_ca or verify_identity",
			mode)
	}
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", host, o)))
	return name, mysql.RegisterTLSConfig(name, config)
}

// verifyChain checks who signed the server's certificate, but not whom it names.
func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the server showed no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
