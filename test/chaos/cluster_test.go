//go:build unix

package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/mcptest"
	"github.com/mcpblock/mcpblock/internal/testing/modeltest"
	"github.com/mcpblock/mcpblock/internal/testing/proctest"
)

const (
	writeLimit = 4
	turnCount  = 5
	// burstPrefix marks the runs of a burst, which have one turn of calls.
	burstPrefix = "burst"
)

// cluster holds the hosts, and the MCP server and model that they use.
type cluster struct {
	machines []*clitest.User
	server   *mcptest.Server
	relay    *relay
	// clientTokens has the token of an MCP client for each environment.
	clientTokens              map[string]string
	adminToken, webhookSecret string

	mu    sync.Mutex
	hosts []clitest.Server
}

func newCluster(t *testing.T, machines []*clitest.User) *cluster {
	slowHandler := func(context.Context, json.RawMessage) *mcp.CallToolResult {
		time.Sleep(rand.N(60 * time.Millisecond)) // so that kills interrupt calls in flight
		return mcptest.NewTextResult("done")
	}
	u := machines[0]
	c := &cluster{machines: machines, hosts: make([]clitest.Server, len(machines)), adminToken: u.CreateAdminToken(), clientTokens: map[string]string{}}
	c.server = mcptest.Start(t, mcptest.Tool{Name: "read", ReadOnly: true, Run: slowHandler}, mcptest.Tool{Name: "write", Run: slowHandler})
	c.relay = startRelay(t, c.server.URL)
	serverURL := "http://" + c.relay.address + "/mcp"
	source := startModel(t).Workflow(serverURL, fmt.Sprint("maxCallsPerTool: ", writeLimit)) + "triggers: [{id: in, type: webhook}]"
	u.Run(0, "workflow", "apply", u.WriteFile("w.yaml", source))
	c.webhookSecret = u.Run(0, "workflow", "enable", "work", "--env", "development", "--json").Get("webhooks.0.secret").Str
	u.Run(0, "server", "add", "desk", "--url", serverURL)
	u.Run(0, "endpoint", "set", u.WriteFile("desk.json", `{"server":"desk","maxCallsPerTool":1000000}`))
	for _, environment := range environments {
		c.clientTokens[environment] = strings.TrimSpace(u.Run(0, "token", "create", "tester", "--server", "desk", "--env", environment).Stdout())
	}
	c.startHosts()
	return c
}

func startModel(t *testing.T) *modeltest.Model {
	var requestCount atomic.Int64
	return modeltest.Start(t, func(r modeltest.Request) (reply modeltest.Reply) {
		if r.Turn > turnCount || r.Turn > 1 && strings.HasPrefix(r.Prompt, burstPrefix) {
			return modeltest.Reply{Text: fmt.Sprint(r.Prompt, " got ", len(r.Results))}
		}
		// Like a real model, it replies differently to a repeated request, so a lost reply is detectable.
		time.Sleep(rand.N(30 * time.Millisecond))
		sequenceNumber := requestCount.Add(1)
		random := rand.New(rand.NewPCG(*seed, uint64(sequenceNumber)))
		for position := range 1 + random.IntN(3) {
			args := fmt.Sprintf(`{"label":%q,"position":"%d.%d","reply":%d}`, r.Prompt, r.Turn, position, sequenceNumber)
			reply.Calls = append(reply.Calls, modeltest.Call{[]string{"desk__read", "desk__write"}[random.IntN(2)], args})
		}
		return reply
	})
}

func (c *cluster) startHost(index int) {
	host := c.machines[index].Serve()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hosts[index] = host
}

func (c *cluster) startHosts() {
	for index := range c.machines {
		c.startHost(index)
	}
}

func (c *cluster) killHosts() {
	for index := range c.machines {
		c.getHost(index).Kill()
	}
}

func (c *cluster) getHost(index int) clitest.Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hosts[index]
}

func (c *cluster) pickHost() clitest.Server { return c.getHost(rand.IntN(len(c.machines))) }

// sendRequest sends a request to a random host, and times out if that host is paused.
func (c *cluster) sendRequest(method, path, token, body string, headers ...string) (gjson.Result, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	status, response, err := c.pickHost().SendRequest(ctx, method, path, token, body, headers...)
	return response, err == nil && status < http.StatusMultipleChoices
}

func (c *cluster) callAPI(method, path, body string, headers ...string) (gjson.Result, bool) {
	return c.sendRequest(method, "/api/v1"+path, c.adminToken, body, headers...)
}

// listAll returns the items of every page of path, which has a query.
func (c *cluster) listAll(t *testing.T, path string) (items []gjson.Result) {
	for cursor := ""; ; {
		var page gjson.Result
		proctest.WaitUntil(t, "a page of "+path, func() (ok bool) {
			page, ok = c.callAPI(http.MethodGet, path+"&limit=200&cursor="+url.QueryEscape(cursor), "")
			return ok
		})
		if items, cursor = append(items, page.Get("items").Array()...), page.Get("next").Str; cursor == "" {
			return items
		}
	}
}
