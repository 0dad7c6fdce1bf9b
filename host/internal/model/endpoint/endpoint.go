// Package endpoint sends requests to a model's URL: it selects the key, paces
// the requests of all runs, detects stalls and classifies failures.
package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Service describes a provider's hosted API and its official SDK.
type Service struct {
	DefaultURL               string
	URLVariable, KeyVariable string
	// ExtraKeyHeader, if set, also carries a bearer key to servers other than DefaultURL.
	ExtraKeyHeader string
	// Post sends body to baseURL+path through client, once. The client keeps the response.
	Post func(ctx context.Context, client HTTPClient, baseURL, path string, body []byte) error
	// DecodeEvents yields the data of each server-sent event in response, and then any read error.
	DecodeEvents func(response *http.Response) iter.Seq2[[]byte, error]
}

// HTTPClient is what an SDK sends its requests through.
type HTTPClient interface {
	Do(*http.Request) (*http.Response, error)
}

// ResolveBaseURL returns the base URL from config, or else from the environment, or else the default.
func (s Service) ResolveBaseURL(config model.Config) (*url.URL, error) {
	raw := cmp.Or(config.BaseURL, strings.TrimSpace(os.Getenv(s.URLVariable)), s.DefaultURL)
	parsed, err := url.Parse(raw)
	if err != nil || node.Origin(raw) == "" {
		source := s.URLVariable
		if config.BaseURL != "" {
			source = "baseUrl"
		}
		return nil, fmt.Errorf("%s must be a URL that starts with http:// or https://", source)
	}
	parsed.Path, parsed.Fragment = strings.TrimRight(parsed.Path, "/"), ""
	return parsed, nil
}

// HasDomain reports whether the host of u is domain or one of its subdomains.
func HasDomain(u *url.URL, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain)
}

// Endpoint is the URL and the credential of one conversation's requests.
type Endpoint struct {
	service       Service
	origin        string
	baseURL, path string // the URL, split before its last segment
	query         url.Values
	credential    node.Credential
	mask          node.Mask
	client        http.Client
	limiter       *limiter
	idleTimeout   time.Duration
	stallCount    int
	// keyHint and keyRemedy, which may be nil, are added to the error if the server rejects the key.
	keyHint   string
	keyRemedy *schema.Remedy
}

// New returns the endpoint for requests to target. It opens no connection.
func New(service Service, target url.URL, setup model.Setup) (*Endpoint, error) {
	e := &Endpoint{service: service, origin: node.Origin(target.String()), query: target.Query(), idleTimeout: setup.Config.IdleTimeout()}
	target.RawQuery = ""
	e.baseURL, e.path = path.Split(target.String())
	if err := e.selectCredential(setup); err != nil {
		return nil, err
	}
	if key, ok := strings.CutPrefix(e.credential.Headers["Authorization"], "Bearer "); ok && service.ExtraKeyHeader != "" && e.origin != node.Origin(service.DefaultURL) {
		e.credential.Headers = maps.Clone(e.credential.Headers)
		e.credential.Headers[service.ExtraKeyHeader] = key
	}
	for name, value := range e.credential.Query {
		e.query.Set(name, value)
	}
	e.mask = e.mask.With(e.credential.Secrets...)
	e.client = http.Client{Transport: setup.Network.Transport(), CheckRedirect: e.checkRedirect}
	// Providers enforce their limits for each model and key.
	e.limiter = getLimiter(append([]string{e.origin, setup.Config.Name}, e.credential.Secrets...))
	return e, nil
}

func (e *Endpoint) selectCredential(setup model.Setup) error {
	config, variable := setup.Config, e.service.KeyVariable
	storeKey := schema.NewRemedy(schema.StoreCredential, "type", "bearer", "origin", e.origin, "field", "model.connection")
	switch key := strings.TrimSpace(os.Getenv(variable)); {
	case !setup.Credential.Empty():
		if !setup.Credential.Allows(e.origin) {
			return fmt.Errorf("connection %q may not be sent to %s; add a connection for that origin", config.Connection, e.origin)
		}
		e.credential, e.keyHint = setup.Credential, fmt.Sprintf("check the key in connection %q", config.Connection)
	case config.Connection != "":
		return fmt.Errorf("connection %q holds no key", config.Connection)
	case config.BaseURL != "":
		e.keyHint, e.keyRemedy = fmt.Sprintf("no key was sent, since %s never goes to a baseUrl", variable), storeKey
	case key != "":
		e.credential = node.Credential{Headers: map[string]string{"Authorization": "Bearer " + key}, Secrets: []string{key}}
		e.keyHint = "check " + variable
	case e.origin == node.Origin(e.service.DefaultURL):
		return schema.WithRemedy(fmt.Errorf("there is no key; set %s, or use a connection", variable), storeKey)
	default:
		e.keyHint = "no key was sent; set " + variable
	}
	return nil
}

func (e *Endpoint) checkRedirect(next *http.Request, via []*http.Request) error {
	if node.Origin(next.URL.String()) != e.origin || next.Method != http.MethodPost || len(via) > 3 {
		return http.ErrUseLastResponse
	}
	return nil
}

// Origin returns the scheme, host and port of the URL.
func (e *Endpoint) Origin() string { return e.origin }

// Secrets returns the secrets of the credential.
func (e *Endpoint) Secrets() []string { return e.credential.Secrets }

// EventDecoder is the part of a server-sent event decoder that both SDKs share.
type EventDecoder interface {
	Next() bool
	Err() error
}

// IterateEvents adapts decoder to [Service.DecodeEvents]. getData returns the data of its current event.
func IterateEvents(decoder EventDecoder, getData func() []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for decoder.Next() {
			if !yield(getData(), nil) {
				return
			}
		}
		if err := decoder.Err(); err != nil {
			yield(nil, err)
		}
	}
}
