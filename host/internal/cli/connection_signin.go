package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

// defaultRedirectURL has a fixed port, because some providers match the port against the registered redirect URL.
const defaultRedirectURL = "http://127.0.0.1:7391/callback"

// signInFlags configure the OAuth browser redirect. The zero value selects the defaults.
type signInFlags struct {
	redirectURL string
	noBrowser   bool
}

func newSignInFlags(cmd *cobra.Command) *signInFlags {
	f := new(signInFlags)
	cmd.Flags().StringVar(&f.redirectURL, "redirect-url", "", "oauth: the loopback `URL` that the browser returns to (default "+defaultRedirectURL+")")
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "oauth: only print the sign-in link")
	return f
}

func (c *cli) newConnectionSignInCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sign-in NAME", Short: "Sign in to an OAuth connection with a browser", Args: cobra.ExactArgs(1)}
	flags := newSignInFlags(cmd)
	cmd.RunE = c.withApp(func(ctx context.Context, a *app.App, args []string) error { return c.signIn(ctx, a, args[0], flags) })
	return cmd
}

func (c *cli) signIn(ctx context.Context, a *app.App, name string, flags *signInFlags) error {
	if err := c.awaitSignIn(ctx, a, name, flags); err != nil {
		return err
	}
	signedIn, err := a.Vault.Get(ctx, c.admin, name)
	if err != nil {
		return err
	}
	return c.printSuccess(signedIn, "Signed in to %s.", name)
}

// awaitSignIn starts the OAuth authorization of the connection name and waits for the redirect.
func (c *cli) awaitSignIn(ctx context.Context, a *app.App, name string, flags *signInFlags) error {
	listener, redirect, err := listenForRedirect(flags.redirectURL)
	if err != nil {
		return err
	}
	defer listener.Close()
	authURL, err := a.Vault.BeginSignIn(ctx, c.admin, name, redirect)
	if err != nil || authURL == "" {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, vault.SignInTTL, errors.New("sign-in timed out: the link expired"))
	defer cancel()
	outcome := make(chan error, 1)
	// finish handles a callback query. One that matches no sign-in, such as a favicon request, is ignored.
	finishSignIn := func(query url.Values) error {
		finished, err := a.Vault.FinishSignIn(ctx, query)
		if !errors.Is(err, apperror.NotFound) && (err != nil || finished.Name == name) {
			select {
			case outcome <- err:
			default:
			}
		}
		return err
	}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := finishSignIn(r.URL.Query()); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			fmt.Fprintln(w, "You are signed in, and can close this page.")
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The timeout lets the response be sent without waiting for the browser's idle connections.
		shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(shutdownCtx)
	}()

	c.printStatus("Open this link to sign in:\n\n  %s\n", authURL)
	if c.isInteractive() {
		if !flags.noBrowser {
			browser.Stdout, browser.Stderr = nil, nil
			go func() { _ = browser.OpenURL(authURL) }() // on failure, the user can open the printed URL
		}
		go c.readPastedRedirect(ctx, finishSignIn)
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// readPastedRedirect reads the redirect URL from the terminal, for a browser that cannot reach this machine, as over
// SSH.
func (c *cli) readPastedRedirect(ctx context.Context, finishSignIn func(url.Values) error) {
	for prompt := "If the browser is on another machine, paste the URL that it is redirected to.\n"; ; {
		pasted, err := c.promptLine(ctx, prompt)
		if err != nil {
			return
		}
		if u, err := url.Parse(pasted); err == nil && !errors.Is(finishSignIn(u.Query()), apperror.NotFound) {
			return
		}
		prompt = "That is not the redirect URL of this sign-in; paste the complete URL.\n"
	}
}

// listenForRedirect returns a listener and its URL. If redirectURL is empty and the default port is in use, it binds an
// ephemeral port.
func listenForRedirect(redirectURL string) (net.Listener, string, error) {
	u, err := url.Parse(cmp.Or(redirectURL, defaultRedirectURL))
	if err != nil || u.Scheme != "http" || u.Port() == "" || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil, "", apperror.Invalid.Errorf("--redirect-url must be a loopback http URL with a port, such as %s", defaultRedirectURL)
	}
	listener, err := net.Listen("tcp", u.Host)
	if err != nil && redirectURL == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, "", fmt.Errorf("listening for the OAuth redirect: %w", err)
	}
	u.Host = net.JoinHostPort(u.Hostname(), fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	return listener, u.String(), nil
}
