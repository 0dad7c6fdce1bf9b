package health

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Report is the outcome of testing a connection. A server that fails is a report, not an error.
type Report struct {
	OK bool `json:"ok"`
	// Message reads "Connected. 5 tools available." or "Could not connect: " and then Cause.
	Message string         `json:"message"`
	Code    node.Code      `json:"code,omitempty"`
	Cause   string         `json:"cause,omitempty"`
	Remedy  *schema.Remedy `json:"remedy,omitempty"`
	registry.Offer
}

// TestServer connects to a server with its real credentials, even if it is disabled,
// and records its health and its tools.
func (m *Monitor) TestServer(ctx context.Context, a access.Actor, name string) (Report, error) {
	if err := a.RequireAny(access.UpdateServers, access.CreateServers, access.ExecuteTools); err != nil {
		return Report{}, err
	}
	r, err := m.servers.GetAuthorizedRecord(ctx, a, access.ViewServerDetails, name)
	if err == nil && r.Command != nil {
		err = a.Require(access.ManageLocalServers)
	}
	if err != nil {
		return Report{}, err
	}
	return m.runHealthCheck(ctx, a, r)
}

// TestDraft tests a server that has not been added, and stores nothing.
func (m *Monitor) TestDraft(ctx context.Context, a access.Actor, d registry.Draft) (Report, error) {
	d.Name = cmp.Or(d.Name, "server") // a form may be tested before it has a name
	candidate, err := m.servers.PrepareDraft(ctx, a, d)
	if err != nil {
		return Report{}, err
	}
	return m.testCandidate(ctx, a, candidate)
}

// TestChange tests a server as it would be after an edit, and stores nothing.
func (m *Monitor) TestChange(ctx context.Context, a access.Actor, name string, c registry.Change) (Report, error) {
	candidate, err := m.servers.PrepareChange(ctx, a, name, c)
	if err == nil && candidate.Record.Command != nil {
		err = a.Require(access.ManageLocalServers)
	}
	if err != nil {
		return Report{}, err
	}
	return m.testCandidate(ctx, a, candidate)
}

func (m *Monitor) testCandidate(ctx context.Context, a access.Actor, c registry.Candidate) (Report, error) {
	l, failure, err := m.probeServer(ctx, a, c)
	return buildReport(c.Record, l, failure), err
}

func buildReport(r *registry.Record, l registry.Listing, failure *node.Error) Report {
	report := Report{OK: true, Message: fmt.Sprintf("Connected. %s available.", registry.FormatToolCount(len(l.Tools))), Offer: r.BuildOffer(l)}
	if failure != nil {
		report.OK, report.Message, report.Code, report.Cause = false, "Could not connect: "+failure.Message, failure.Code, failure.Message
		report.Remedy = failure.Remedy
	}
	return report
}

// runHealthCheck probes a saved server, stores the result and schedules the next check.
func (m *Monitor) runHealthCheck(ctx context.Context, a access.Actor, r *registry.Record) (Report, error) {
	found, failure, err := m.probeServer(ctx, a, registry.Candidate{Record: r})
	if err != nil || failure != nil && failure.Code == node.Forbidden && !a.Can(access.Administer) {
		return buildReport(r, found, failure), err // the failure is specific to this actor
	}
	err = m.servers.UpdateRecord(ctx, r, func(tx database.Querier, current *registry.Record, l *registry.Listing) error {
		if current.Epoch != r.Epoch {
			return nil
		}
		next := checkInterval
		if r = current; failure != nil {
			next = retryInterval
		} else {
			*l, r.MatchedNames = found, nil
			r.RecordEffects(l.Tools)
		}
		return m.store.saveCheck(ctx, tx, r.ID, healthCheck{failure, getTimestamp(), l.At}, time.Now().Add(next))
	})
	return buildReport(r, found, failure), err
}
