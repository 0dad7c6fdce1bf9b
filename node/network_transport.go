package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

var transports sync.Map // Network to http.RoundTripper

// Transport returns the connection pool of this policy. Each policy has its own, so that a connection opened
// under one never serves another.
//
// It follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and trusts the certificate authorities in SSL_CERT_FILE and
// SSL_CERT_DIR.
func (n Network) Transport() http.RoundTripper {
	pool, ok := transports.Load(n)
	if !ok {
		pool, _ = transports.LoadOrStore(n, n.newRouter(httpproxy.FromEnvironment(), net.DefaultResolver.LookupNetIP))
	}
	return pool.(http.RoundTripper)
}

// proxyRouter sends a request directly or through the operator's proxy. Each route has its own pool, so that
// permission to dial the proxy applies to no other request.
type proxyRouter struct {
	network         Network
	proxyFor        func(*url.URL) (*url.URL, error)
	lookup          lookupFunc
	direct, proxied *http.Transport

	mu           sync.Mutex
	allowedUntil map[string]time.Time // hosts allowed through the proxy, with the expiry of each entry
}

func (n Network) newRouter(proxies *httpproxy.Config, lookup lookupFunc) *proxyRouter {
	r := &proxyRouter{network: n, proxyFor: proxies.ProxyFunc(), lookup: lookup, allowedUntil: map[string]time.Time{}}
	r.direct, r.proxied = newTransport(n.dial), newTransport(new(net.Dialer).DialContext)
	r.proxied.Proxy = func(req *http.Request) (*url.URL, error) { return r.proxyFor(req.URL) }
	return r
}

func (r *proxyRouter) RoundTrip(req *http.Request) (*http.Response, error) {
	proxy, err := r.proxyFor(req.URL)
	if err == nil && proxy == nil {
		return r.direct.RoundTrip(req)
	}
	if err == nil {
		err = r.authorizeHost(req.Context(), normalizeHost(req.URL.Hostname()))
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return r.proxied.RoundTrip(req)
}

// CloseIdleConnections is what [http.Client.CloseIdleConnections] looks for.
func (r *proxyRouter) CloseIdleConnections() {
	r.direct.CloseIdleConnections()
	r.proxied.CloseIdleConnections()
}

// authorizeHost checks host for a proxied request. It caches success for cacheTTL: behind a proxy, a DNS lookup
// often times out.
func (r *proxyRouter) authorizeHost(ctx context.Context, host string) error {
	const lookupTimeout, cacheTTL, maxCachedHosts = 3 * time.Second, time.Minute, 1024
	r.mu.Lock()
	until := r.allowedUntil[host]
	r.mu.Unlock()
	if time.Now().Before(until) {
		return nil
	}
	err := r.network.checkForProxy(ctx, host, func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		return r.lookup(ctx, network, host)
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.allowedUntil) >= maxCachedHosts {
		clear(r.allowedUntil)
	}
	r.allowedUntil[host] = time.Now().Add(cacheTTL)
	return nil
}

func (n Network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if _, err := n.checkHostname(normalizeHost(host)); err != nil {
		return nil, err
	}
	return (&net.Dialer{Control: n.checkDialAddress}).DialContext(ctx, network, address)
}

// checkDialAddress checks the resolved IP address immediately before it is dialled.
func (n Network) checkDialAddress(_, address string, _ syscall.RawConn) error {
	addr, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return n.Check(addr.Addr())
}

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	config := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" { // elsewhere Go reads the variables itself
		config.RootCAs = loadRootCAs(os.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_DIR"))
	}
	return &http.Transport{
		DialContext:       dial,
		TLSClientConfig:   config,
		ForceAttemptHTTP2: true,
		WriteBufferSize:   32 << 10, // a model request with its tools, in one write
		// net/http continues a handshake after its request is cancelled.
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 256,
		// Node and uvicorn close an idle connection after 5 s. A write that raced with the close would have an
		// unknown outcome.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// loadRootCAs returns the system's root CAs plus those in file and in the path list directories. If both are
// empty it returns nil, which selects the system's.
func loadRootCAs(file, directories string) *x509.CertPool {
	if file == "" && directories == "" {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	files := []string{file}
	for _, directory := range filepath.SplitList(directories) {
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			files = append(files, filepath.Join(directory, entry.Name()))
		}
	}
	for _, name := range files {
		if pem, err := os.ReadFile(name); err == nil {
			pool.AppendCertsFromPEM(pem)
		}
	}
	return pool
}
