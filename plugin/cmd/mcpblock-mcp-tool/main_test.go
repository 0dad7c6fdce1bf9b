package main_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/plugin"
)

// Go never proxies a loopback address. It does proxy this one, which also refers to the local machine.
const unspecifiedIP = "0.0.0.0"

func TestPlugin_UsesProxyAndCAVariables(t *testing.T) {
	binary := testbin.BuildPlugin(t)
	server, err := url.Parse(mcptest.Start(t, mcptest.Tool{Name: "echo"}).URL)
	if err != nil {
		t.Fatal(err)
	}
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: server.Host}) }}
	tlsServer, caFile := serveTLS(t, forward)

	var proxied atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proxied.Add(1); r.Method == http.MethodConnect {
			serveTunnel(w, tlsServer.Listener.Addr().String())
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	viaProxy := func(rawURL string) string { return strings.Replace(rawURL, "127.0.0.1", unspecifiedIP, 1) }

	for name, c := range map[string]struct {
		rawURL        string
		env           map[string]string
		proxied       bool
		expectedError string
	}{
		"an unknown authority": {rawURL: tlsServer.URL, expectedError: "SSL_CERT_FILE"},
		"SSL_CERT_FILE":        {rawURL: tlsServer.URL, env: map[string]string{"SSL_CERT_FILE": caFile}},
		"SSL_CERT_DIR":         {rawURL: tlsServer.URL, env: map[string]string{"SSL_CERT_DIR": filepath.Dir(caFile)}},
		"http_proxy":           {rawURL: viaProxy(server.String()), env: map[string]string{"http_proxy": proxy.URL}, proxied: true},
		"HTTPS_PROXY":          {rawURL: viaProxy(tlsServer.URL), env: map[string]string{"HTTPS_PROXY": proxy.URL, "SSL_CERT_FILE": caFile}, proxied: true},
		"NO_PROXY":             {rawURL: viaProxy(tlsServer.URL), env: map[string]string{"HTTPS_PROXY": proxy.URL, "NO_PROXY": unspecifiedIP, "SSL_CERT_FILE": caFile}},
	} {
		t.Run(name, func(t *testing.T) {
			for variable := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR") {
				t.Setenv(variable, c.env[variable])
			}
			block, err := plugin.Load(t.Context(), binary, plugin.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer block.Close()
			proxied.Store(0)
			session, _, err := block.Attach(t.Context(), node.Attachment{Params: json.RawMessage(`{"url":"` + c.rawURL + `"}`), Network: node.Network{Private: true}})
			if c.expectedError != "" {
				if err == nil || !strings.Contains(err.Error(), c.expectedError) {
					t.Errorf("got %v, expected an error containing %s", err, c.expectedError)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close(t.Context())
			result, err := session.Call(t.Context(), node.Call{Tool: "echo", Arguments: json.RawMessage(`{}`)})
			if err != nil || result.Text() != "echo got {}" || (proxied.Load() > 0) != c.proxied {
				t.Errorf("got %q, %v, after %d requests to the proxy", result.Text(), err, proxied.Load())
			}
		})
	}
}

// serveTLS returns an HTTP/2 server and the path of its CA certificate.
func serveTLS(t *testing.T, handler http.Handler) (*httptest.Server, string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.ParseIP("127.0.0.1"), net.ParseIP(unspecifiedIP)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, file
}

func serveTunnel(w http.ResponseWriter, target string) {
	upstream, err := net.Dial("tcp", target)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer upstream.Close()
	downstream, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer downstream.Close()
	_, _ = io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(downstream, upstream) }()
	_, _ = io.Copy(upstream, downstream)
}
