package node

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// The rules are tested on the checks themselves. Nothing here dials any address but a test's own server.

type addressClass int

const (
	classPublic addressClass = iota
	classPrivate
	classBlocked
)

func assertAddressClass(t *testing.T, subject string, expected addressClass, check func(Network) error) {
	t.Helper()
	for network, refused := range map[Network]bool{{}: expected != classPublic, {Private: true}: expected == classBlocked} {
		err := check(network)
		if (err != nil) != refused {
			t.Errorf("%s under %+v: got %v, expected refused = %v", subject, network, err, refused)
		} else if err != nil && (AsError(err, "").Code != Forbidden || !AsError(err, "").Unsent) {
			t.Errorf("%s: got %v, expected an unsent %s", subject, err, Forbidden)
		}
	}
}

func TestNetwork_ClassifiesIPAddresses(t *testing.T) {
	for expected, addrs := range map[addressClass]string{
		classPublic: "8.8.8.8 100.63.255.255 100.128.0.1 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1",
		classPrivate: `127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 192.168.1.1 0.0.0.0 0.1.2.3 100.64.0.1 198.18.0.1 255.255.255.255
			::1 :: fd12::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::808:808 2002:c0a8:101::1 ::10.0.0.1`,
		classBlocked: `169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 fe80::1 fe80::1%eth0 ff02::1
			fd00:ec2::254 fd00:ec2::254%eth0 fd00:ec2::23 fd20:ce::254 ::ffff:169.254.169.254 ::169.254.169.254
			::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b::6464:64c8 2002:a9fe:a9fe::1`,
	} {
		for text := range strings.FieldsSeq(addrs) {
			addr := netip.MustParseAddr(text)
			assertAddressClass(t, text, expected, func(n Network) error { return n.Check(addr) })
			assertAddressClass(t, "dialling "+text, expected, func(n Network) error { return n.checkDialAddress("tcp", netip.AddrPortFrom(addr, 80).String(), nil) })
			assertAddressClass(t, "proxying "+text, expected, func(n Network) error { return n.checkForProxy(t.Context(), normalizeHost(text), nil) })
		}
	}
	if (Network{Private: true}).Check(netip.MustParseAddr("64:ff9b:1::a9fe:a9fe")) == nil {
		t.Error("a site's own NAT64 prefix leads to the metadata address")
	}
}

func newStubLookup(names map[string]string) lookupFunc {
	return func(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
		for text := range strings.FieldsSeq(names[host]) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		if addrs == nil {
			err = errors.New("no such host")
		}
		return addrs, err
	}
}

func TestNetwork_ChecksProxiedHostnames(t *testing.T) {
	lookup := newStubLookup(map[string]string{"public.test": "8.8.8.8", "inside.test": "10.0.0.1", "mixed.test": "8.8.8.8 169.254.169.254"})
	for expected, names := range map[addressClass]string{
		classPublic:  "public.test only-the-proxy-knows.test metadata.example.com 3com.test",
		classPrivate: "inside.test INSIDE.test localhost LocalHost. app.localhost",
		classBlocked: `mixed.test metadata.google.internal Metadata.Google.Internal. metadata instance-data ｍetadata.goog
			2852039166 0xA9FEA9FE 0251.0376.0251.0376 169.254.43518 169.254.169.254. １６９.２５４.１６９.２５４`,
	} {
		for name := range strings.FieldsSeq(names) {
			assertAddressClass(t, name, expected, func(n Network) error { return n.checkForProxy(t.Context(), normalizeHost(name), lookup) })
		}
	}
}

func fetchBody(t *testing.T, transport http.RoundTripper, rawURL string) (string, error) {
	t.Helper()
	client := &http.Client{Transport: transport}
	defer client.CloseIdleConnections()
	resp, err := client.Get(rawURL)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func TestNetwork_AllowsProxyOnPrivateAddress(t *testing.T) {
	var requests atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "proxied "+r.Host)
	}))
	defer proxy.Close()
	router := Network{}.newRouter(&httpproxy.Config{HTTPProxy: proxy.URL}, newStubLookup(map[string]string{"inside.test": "10.0.0.1"}))

	if got, err := fetchBody(t, router, "http://public.test/mcp"); got != "proxied public.test" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, rawURL := range []string{"http://inside.test/mcp", "http://inside.test/again", proxy.URL} {
		if _, err := fetchBody(t, router, rawURL); err == nil || AsError(err, "").Code != Forbidden {
			t.Errorf("%s: got %v, expected %s", rawURL, err, Forbidden)
		}
	}
	if n := requests.Load(); n != 1 {
		t.Errorf("the proxy got %d requests, expected 1", n)
	}
}

func TestNetwork_IsolatesConnectionPools(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	resp, err := (&http.Client{Transport: Network{Private: true}.Transport()}).Head(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close() // leaves an open connection in the pool
	if _, err := fetchBody(t, Network{}.Transport(), server.URL); err == nil || AsError(err, "").Code != Forbidden {
		t.Errorf("got %v, expected %s", err, Forbidden)
	}
}

func TestLoadRootCAs_ReadsFileAndDirectories(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	directory := t.TempDir()
	file := filepath.Join(directory, "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		file, directories string
		trusted           bool
	}{{file, "", true}, {"", t.TempDir() + string(filepath.ListSeparator) + directory, true}, {"", t.TempDir(), false}} {
		if _, err := server.Certificate().Verify(x509.VerifyOptions{Roots: loadRootCAs(c.file, c.directories)}); (err == nil) != c.trusted {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
