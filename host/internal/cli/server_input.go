package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/host/internal/app"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/host/internal/vault"
)

// serverFlags are the flags that add and edit share. The authentication flags come from connectionFlags.
type serverFlags struct {
	*connectionFlags
	*ruleFlags
	browser *signInFlags

	transport, connection, auth string
	extraHeaders, variables     []string
	command                     registry.Command
	dryRun                      bool
}

func newServerFlags(cmd *cobra.Command) *serverFlags {
	f, flags := new(serverFlags), cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "test the connection with these settings, and save nothing")
	flags.StringVar(&f.transport, "transport", "", "http (the default) or sse")
	flags.StringArrayVar(&f.extraHeaders, "extra-header", nil, "a non-secret header, as `NAME=VALUE`; no value removes it")
	flags.StringVar(&f.connection, "connection", "", "the `name` of a stored connection; with --auth, of the one to create")
	flags.StringVar(&f.auth, "auth", "", "create its connection, of this `type`: none, bearer, api-key, basic or oauth")
	f.connectionFlags, f.browser = newConnectionFlags(cmd), newSignInFlags(cmd)
	cmd.Flag("url").Usage, cmd.Flag("origin").Hidden = "a remote server's `URL`", true
	flags.StringVar(&f.command.Path, "command", "", "local: the `program` to start; its arguments follow --")
	flags.StringVar(&f.command.Dir, "dir", "", "local: the working `directory`")
	flags.BoolVar(&f.command.Shared, "shared", false, "local: let all runs use one process, and see each other's state")
	flags.StringArrayVar(&f.variables, "var", nil, "local: a variable, as `NAME[=VALUE]`; NAME alone reads your environment, or else prompts")
	f.ruleFlags = newRuleFlags(cmd)
	return f
}

// fillDraft overrides the settings of d with the flags that were set, and reads the secrets that they require.
func (c *cli) fillDraft(ctx context.Context, a *app.App, f *serverFlags, d *registry.Draft, preset registry.Preset, command []string) (err error) {
	if f.hasChanged("origin") {
		return apperror.Invalid.Errorf("a server's secret is bound to the origin of its --url, so omit --origin")
	}
	if f.hasChanged("url") {
		d.URL, d.Command = f.oauth.URL, nil
	}
	d.Transport = cmp.Or(f.transport, d.Transport)
	for _, pair := range f.extraHeaders {
		if d.Headers == nil {
			d.Headers = map[string]string{}
		}
		name, value, ok := strings.Cut(pair, "=")
		if d.Headers[name] = value; !ok {
			return apperror.Invalid.Errorf("--extra-header takes NAME=VALUE")
		} else if value == "" {
			delete(d.Headers, name)
		}
	}
	d.Limits = f.applyToConnection(vault.Connection{Limits: d.Limits}).Limits
	if err := f.applyRules(&d.Settings); err != nil {
		return err
	}
	f.fillCommand(d, command)
	missingVariables := slices.DeleteFunc(slices.Clone(preset.Variables), func(name string) bool {
		return slices.ContainsFunc(f.variables, func(assignments string) bool { return strings.HasPrefix(assignments+"=", name+"=") })
	})
	if d.Variables, err = c.readNamedValues(ctx, append(missingVariables, f.variables...)); err != nil {
		return err
	}
	if d.Auth, err = c.readServerAuth(ctx, a, f, d.Connection, preset); f.hasChanged("connection") || d.Auth != nil {
		d.Connection = f.connection
	}
	return err
}

func (f *serverFlags) fillCommand(d *registry.Draft, argv []string) {
	if len(argv) == 0 && !f.hasChanged("command", "dir", "shared") {
		return
	}
	d.Command = new(*cmp.Or(d.Command, &registry.Command{}))
	if f.hasChanged("command") {
		d.Command.Path = f.command.Path
	} else if len(argv) > 0 {
		d.Command.Path, d.Command.Args, argv = argv[0], nil, argv[1:]
	}
	if len(argv) > 0 {
		d.Command.Args = argv
	}
	if f.hasChanged("dir") {
		d.Command.Dir = f.command.Dir
	}
	if f.hasChanged("shared") {
		d.Command.Shared = f.command.Shared
	}
}

// readServerAuth reads the secret for --auth or preset. It returns nil if no connection needs to be created.
func (c *cli) readServerAuth(ctx context.Context, a *app.App, f *serverFlags, connectionName string, preset registry.Preset) (*registry.Auth, error) {
	requested := vault.Connection{Type: vault.Type(f.auth)}
	if !f.hasChanged("auth", "connection") && preset.Auth != registry.NoAuth {
		requested.Type = preset.Auth
	}
	forOAuth := f.hasChanged(slices.DeleteFunc(slices.Clone(oauthFlags), func(flag string) bool { return flag == "url" })...)
	if forOAuth && requested.Type != vault.OAuth || f.hasChanged("header", "query") && requested.Type != vault.APIKey || f.hasChanged("user") && requested.Type != vault.Basic {
		return nil, apperror.Invalid.Errorf("an authentication flag does not match the --auth type; for a non-secret header, use --extra-header")
	} else if requested.Type == "" {
		return nil, nil
	}
	if old, err := a.Vault.Get(ctx, c.admin, connectionName); err == nil && old.Type == requested.Type {
		requested = old
	}
	if requested = f.applyToConnection(requested); requested.Type != vault.OAuth {
		requested.OAuth = nil
	}
	requested.Confidential = requested.Confidential || preset.OwnClient && f.hasChanged("client-id")
	secret, err := c.readConnectionSecret(ctx, requested, f.privateKey)
	return &registry.Auth{Type: requested.Type, Secret: secret, OAuth: requested.OAuth}, err
}

// readNamedValues parses assignments of the form NAME[=VALUE]. A bare NAME keeps a secret off the command line: its
// value comes from the environment, or else from a prompt.
func (c *cli) readNamedValues(ctx context.Context, assignments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range assignments {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			value, ok = os.LookupEnv(name)
		}
		if !ok {
			var err error
			if value, err = c.readSecretText(ctx, name+": "); err != nil {
				return nil, err
			} else if value == "" {
				return nil, apperror.Invalid.Errorf("%.80s has no value; set it in your environment, or provide it on standard input", name)
			}
		}
		values[name] = value
	}
	return values, nil
}

// fillChange copies to change the fields of d whose flags were set.
func (f *serverFlags) fillChange(d registry.Draft, change *registry.Change, hasCommand bool) {
	change.Auth, change.Variables = d.Auth, d.Variables
	f.ruleFlags.fillChange(d.Settings, change)
	if f.hasChanged("url") {
		change.URL = &d.URL
	}
	if f.hasChanged("transport") {
		change.Transport = &d.Transport
	}
	if f.hasChanged("extra-header") {
		change.Headers = d.Headers
	}
	if f.hasChanged("connection") {
		change.Connection = &d.Connection
	}
	if f.hasChanged(limitFlags...) {
		change.Limits = &d.Limits
	}
	if hasCommand || f.hasChanged("command", "dir", "shared") {
		change.Command = d.Command
	}
}
