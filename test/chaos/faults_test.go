//go:build unix

package chaos_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

type faultInjector struct {
	cluster *cluster
	random  *rand.Rand
	counts  map[string]int
}

// injectFaults injects random faults until it has killed killCount hosts or plugins. It begins with a rate limit and an
// outage, so that a short test has both.
func (f *faultInjector) injectFaults(killCount int) {
	f.limitRate()
	f.startOutage(300 * time.Millisecond)
	for killCount > 0 {
		time.Sleep(time.Duration(50+f.random.IntN(500)) * time.Millisecond)
		index, kind := f.random.IntN(len(f.cluster.machines)), f.random.IntN(100)
		host := f.cluster.getHost(index)
		plugins := host.PluginPIDs()
		switch duration := time.Duration(f.random.Int64N(int64(2 * hostTimeout))); {
		case kind < 50:
			host.Kill()
			f.cluster.startHost(index)
			f.counts["host kills"]++
			killCount--
		case kind < 88 && len(plugins) > 0:
			_ = syscall.Kill(plugins[0], syscall.SIGKILL)
			f.counts["plugin kills"]++
			killCount--
		case kind < 88:
		case kind < 94:
			f.limitRate()
		case kind < 97:
			f.startOutage(duration)
		case kind < 98 && len(plugins) > 0:
			f.pauseProcess(plugins[0], duration)
		default:
			f.pauseProcess(host.Pid, duration)
		}
	}
}

func (f *faultInjector) limitRate() {
	f.cluster.server.RejectCalls(1+f.random.IntN(10), "1")
	f.counts["rate limits"]++
}

func (f *faultInjector) startOutage(duration time.Duration) {
	if f.cluster.relay.startOutage(duration) {
		f.counts["outages"]++
	}
}

func (f *faultInjector) pauseProcess(pid int, duration time.Duration) {
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	time.Sleep(duration)
	_ = syscall.Kill(pid, syscall.SIGCONT)
	f.counts["pauses"]++
}

// relay forwards HTTP requests to a server, except during an outage, when it drops and refuses connections.
type relay struct {
	t       *testing.T
	address string
	handler http.Handler
	// outage is held during an outage, and protects server.
	outage sync.Mutex
	server *http.Server
}

func startRelay(t *testing.T, serverURL string) *relay {
	target := check.Must(url.Parse(serverURL))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	// A port below the ephemeral range cannot be taken by an outgoing connection during an outage.
	r := &relay{t: t, handler: proxy}
	proctest.WaitUntil(t, "a free port", func() bool {
		r.address = fmt.Sprint("127.0.0.1:", 20000+rand.IntN(10000))
		return r.listen() == nil
	})
	t.Cleanup(func() {
		r.outage.Lock()
		_ = r.server.Close()
	})
	return r
}

func (r *relay) listen() error {
	listener, err := net.Listen("tcp", r.address)
	if err == nil {
		server := &http.Server{Handler: r.handler, ReadHeaderTimeout: time.Minute}
		r.server = server
		go func() { _ = server.Serve(listener) }()
	}
	return err
}

// startOutage reports false if an outage is already in progress.
func (r *relay) startOutage(duration time.Duration) bool {
	if !r.outage.TryLock() {
		return false
	}
	_ = r.server.Close()
	time.AfterFunc(duration, func() {
		defer r.outage.Unlock()
		if err := r.listen(); err != nil {
			r.t.Errorf("ending an outage: %v", err)
		}
	})
	return true
}
