package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/editor"
	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/engine"
	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/host/internal/mcpserver"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/host/internal/telemetry"
	"github.com/mcpblock/mcpblock/node"
)

type serveFlags struct {
	listenAddress, publicURL, certFile, keyFile, logFormat string
	trustedProxies                                         []string
	openBrowser                                            bool
}

func (c *cli) newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the editor and the API, fire triggers and recover runs",
		Long: "Serve the editor, the API and webhooks; fire schedules, check servers and recover runs.\n" +
			"Until there is an administrator, it prints a link that creates one.",
		Example: "  mcpblock serve --open\n  mcpblock serve --public-url https://agents.example.com --trusted-proxy 127.0.0.1",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.serve(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listenAddress, "listen", "127.0.0.1:7420", "the `address` to listen on; port 0 selects a free port")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which users reach the server, for links and OAuth callbacks")
	flags.BoolVar(&f.openBrowser, "open", false, "open the editor in a browser")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.StringSliceVar(&f.trustedProxies, "trusted-proxy", nil, "trust X-Forwarded-For from this `address` or CIDR range")
	flags.StringVar(&f.logFormat, "log-format", "text", "`text` or json")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (c *cli) serve(ctx context.Context, f serveFlags) error {
	options, err := f.buildOptions()
	if err != nil {
		return err
	}
	if c.log, err = c.newServeLogger(f.logFormat); err != nil {
		return err
	}
	slog.SetDefault(c.log)
	listener, localURL, err := f.openListener(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	options.URL, options.Editor = cmp.Or(options.URL, localURL), editor.Files
	if options.URL.Scheme != "https" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		c.log.Warn("passwords and tokens will be sent in plaintext; use --tls-cert, or a proxy and an https --public-url")
	}

	a, err := c.openApp(ctx)
	if err != nil {
		return err
	}
	if err := a.Vault.Verify(ctx); err != nil {
		return err
	}
	if f.publicURL != "" {
		if _, err := a.Settings.Update(ctx, c.admin, settings.Change{PublicURL: new(options.URL.String())}); err != nil {
			return err
		}
	}
	return c.runWithServices(ctx, a, options, func(server *httpapi.Server) error {
		if err := c.printServerURLs(ctx, a, localURL, options.URL, f.openBrowser); err != nil {
			return err
		}
		return server.Serve(ctx, listener)
	})
}

// runWithServices runs the engine, the gateway and the MCP endpoint, with metrics and logging, until serve returns.
func (c *cli) runWithServices(ctx context.Context, a *app.App, options httpapi.Options, serve func(*httpapi.Server) error) error {
	options.Metrics = telemetry.NewMetrics(a.Engine.GetLoad)
	observe := func(e engine.Event) {
		options.Metrics.Observe(e)
		telemetry.LogEvent(c.log, e)
	}
	a.Engine.SetObserver(observe)
	a.Triggers.OnSkip = options.Metrics.ObserveSkippedTicks

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	waitForBackgroundTasks, err := a.Serve(ctx)
	if err != nil {
		return err
	}
	// Local servers keep running while the runs that use them drain.
	gatewayCtx, stopGateway := context.WithCancel(context.WithoutCancel(ctx))
	var gatewayGroup sync.WaitGroup
	gatewayGroup.Go(func() { a.Gateway.Health.MonitorServers(gatewayCtx) })
	defer func() {
		stop()
		stopGateway()
		waitForBackgroundTasks()
		gatewayGroup.Wait()
	}()

	options.MCP = mcpserver.New(a, observe)
	defer closeEndpoint(options.MCP)
	return serve(httpapi.New(a, options))
}

// closeEndpoint closes e, waiting up to closeTimeout for in-flight writes.
func closeEndpoint(e *mcpserver.Endpoint) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	e.Close(ctx)
}

func (f serveFlags) buildOptions() (o httpapi.Options, err error) {
	if f.publicURL != "" {
		parsed, err := url.Parse(f.publicURL)
		origin := node.Origin(f.publicURL)
		if err != nil || origin == "" || parsed.User != nil || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
			return o, apperror.Invalid.Errorf("--public-url takes a scheme and a host with no path, such as https://agents.example.com")
		}
		if o.URL, err = url.Parse(origin); err != nil {
			return o, err
		}
	}
	for _, text := range f.trustedProxies {
		proxy, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			proxy = netip.PrefixFrom(addr, addr.BitLen())
		} else if err != nil {
			return o, apperror.Invalid.Errorf("--trusted-proxy takes an IP address or a range such as 10.0.0.0/8, not %q", text)
		}
		o.Proxies = append(o.Proxies, proxy)
	}
	return o, nil
}

func (c *cli) newServeLogger(format string) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: getLogLevel(slog.LevelInfo)}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(c.err, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(c.stderr, options)), nil
	}
	return c.log, apperror.Invalid.Errorf("--log-format is text or json, not %q", format)
}

// openListener binds the listen address and returns the listener with its local URL.
func (f serveFlags) openListener(ctx context.Context) (net.Listener, *url.URL, error) {
	name, _, err := net.SplitHostPort(f.listenAddress)
	if err != nil {
		return nil, nil, apperror.Invalid.Errorf("--listen takes a host and a port, such as 127.0.0.1:7420, not %q", f.listenAddress)
	}
	var tlsConfig *tls.Config
	if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, nil, apperror.Invalid.Errorf("--tls-cert and --tls-key: %w", err)
		}
		tlsConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listenAddress)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		name = "127.0.0.1"
	}
	localURL := &url.URL{Scheme: "http", Host: net.JoinHostPort(strings.ToLower(name), strconv.Itoa(bound.Port))}
	if tlsConfig != nil {
		listener, localURL.Scheme = tls.NewListener(listener, tlsConfig), "https"
	}
	return listener, localURL, nil
}

// printServerURLs prints the server's URLs. The setup link is written only to standard output, never to the log.
func (c *cli) printServerURLs(ctx context.Context, a *app.App, localURL, publicURL *url.URL, open bool) error {
	code, err := a.Access.SetupCode(ctx)
	if err != nil {
		return err
	}
	urls := struct {
		Address string `json:"address"`
		URL     string `json:"url"`
		Setup   string `json:"setup,omitempty"`
	}{Address: localURL.String(), URL: publicURL.String()}
	if code != "" {
		urls.Setup = urls.URL + "/setup#" + code
	}
	if open {
		go func() {
			browser.Stdout, browser.Stderr = nil, nil
			if err := browser.OpenURL(cmp.Or(urls.Setup, urls.URL)); err != nil {
				c.log.Warn("could not open a browser; open the link yourself", "error", err)
			}
		}()
	}
	return c.printResult(urls, func(w io.Writer) {
		fmt.Fprintln(w, "Listening on", urls.Address)
		if urls.URL != urls.Address {
			fmt.Fprintln(w, "Reached at", urls.URL)
		}
		if urls.Setup != "" {
			fmt.Fprintf(w, "Create the administrator with this link, which works once:\n  %s\n", urls.Setup)
		}
	})
}
