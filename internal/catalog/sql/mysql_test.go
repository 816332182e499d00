package sql

import (
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/catalog"
)

const capabilityTLS = 0x800

// greet plays a MySQL server up to the login, and reports how the client would have sent that.
func greet(connection net.Conn, config *tls.Config) string {
	defer connection.Close()
	capabilities := uint16(0x8200)
	if config != nil {
		capabilities |= capabilityTLS
	}
	greeting := binary.LittleEndian.AppendUint16([]byte("\x0a8.0\x00\x01\x00\x00\x0012345678\x00"), capabilities)
	// The character set, status and reserved bytes come before the rest of the challenge.
	greeting = slices.Concat(greeting, make([]byte, 16), []byte("123456789012\x00mysql_native_password\x00"))
	_, _ = connection.Write(slices.Concat([]byte{byte(len(greeting)), 0, 0, 0}, greeting))
	start := make([]byte, 36)
	if _, err := io.ReadFull(connection, start); err != nil {
		return "not at all"
	}
	if binary.LittleEndian.Uint16(start[4:])&capabilityTLS == 0 {
		return "plain"
	}
	if _, err := tls.Server(connection, config).Read(start); err != nil {
		return "not at all"
	}
	return "encrypted"
}

func TestMySQLLogsInOnlyAsItsTLSOptionsAllow(t *testing.T) {
	// This certificate is for 127.0.0.1, and not for localhost.
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	secure := &tls.Config{Certificates: issuer.TLS.Certificates}
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	if err := os.WriteFile(bundle, text, 0o600); err != nil {
		t.Fatal(err)
	}
	trusted := "ssl_ca=" + url.QueryEscape(bundle)
	for _, c := range []struct {
		host, query string
		server      *tls.Config
		want        string
	}{
		{"127.0.0.1", "", secure, "encrypted"},
		{"127.0.0.1", "", nil, "plain"},
		{"127.0.0.1", "ssl_disabled=true", secure, "plain"},
		{"127.0.0.1", "sslMode=REQUIRED", secure, "encrypted"},
		{"127.0.0.1", "sslMode=REQUIRED", nil, "not at all"},
		{"127.0.0.1", trusted, secure, "encrypted"},
		{"127.0.0.1", trusted, nil, "not at all"},
		{"localhost", trusted, secure, "not at all"},
		{"localhost", trusted + "&ssl_check_hostname=false", secure, "encrypted"},
		{"127.0.0.1", "ssl_verify_cert=true", secure, "not at all"},
		{"127.0.0.1", "ssl_mode=VERIFY_CA", secure, "not at all"},
		{"127.0.0.1", "sslMode=VERIFY_IDENTITY", secure, "not at all"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		login := make(chan string, 1)
		go func() {
			connection, err := listener.Accept()
			listener.Close()
			if err != nil {
				login <- err.Error()
				return
			}
			login <- greet(connection, c.server)
		}()
		address := strings.Replace(listener.Addr().String(), "127.0.0.1", c.host, 1)
		opened, err := Open("c", catalog.Config{"uri": "mysql+pymysql://dummy:dummy@" + address + "/db?" + c.query})
		if err != nil {
			t.Fatal(err)
		}
		_ = opened.db.PingContext(t.Context())
		listener.Close()
		if got := <-login; got != c.want {
			t.Errorf("%s with %q logs in %s, want %s", c.host, c.query, got, c.want)
		}
	}
}

func TestAnUnknownTLSOptionOfMySQLIsRefused(t *testing.T) {
	for _, query := range []string{"ssl_crl=x", "trustCertificateKeyStoreUrl=x", "ssl_mode=strict", "tls=false&ssl=1"} {
		if _, err := Open("c", catalog.Config{"uri": "mysql://db.invalid/db?" + query}); err == nil {
			t.Errorf("%s is accepted", query)
		}
	}
}
