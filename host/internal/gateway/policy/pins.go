package policy

import (
	"context"
	"slices"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/health"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Pins manages the accepted definitions of each server's tools.
type Pins struct {
	servers *registry.Registry
	monitor *health.Monitor
}

// NewPins returns the pins of servers. monitor lists a server's tools when a [Review] has no digest.
func NewPins(servers *registry.Registry, monitor *health.Monitor) *Pins {
	return &Pins{servers: servers, monitor: monitor}
}

// Review identifies the tools that a user has reviewed.
type Review struct {
	// Digest is the [registry.Offer.Digest] of the reviewed list. If the last known list differs, nothing is accepted. If
	// Digest is empty, the server is tested first and its current list is accepted without review.
	Digest string `json:"digest,omitempty"`
	// Tools defaults to all.
	Tools []string `json:"tools,omitempty"`
}

// PinTools accepts a server's tools as they are, and from then on withholds any
// that is new or changed. Tools that a review leaves out count as new.
func (p *Pins) PinTools(ctx context.Context, a access.Actor, name string, review Review) (registry.Detail, error) {
	return p.acceptReview(ctx, a, name, review, true)
}

// AcceptChanges accepts the differences in a server's tools.
func (p *Pins) AcceptChanges(ctx context.Context, a access.Actor, name string, review Review) (registry.Detail, error) {
	return p.acceptReview(ctx, a, name, review, false)
}

func (p *Pins) acceptReview(ctx context.Context, a access.Actor, name string, review Review, pin bool) (registry.Detail, error) {
	r, err := p.servers.GetAuthorizedRecord(ctx, a, access.UpdateServers, name)
	if err != nil {
		return registry.Detail{}, err
	}
	if review.Digest == "" {
		report, err := p.monitor.TestServer(ctx, a, name)
		if err != nil {
			return registry.Detail{}, err
		} else if !report.OK {
			return registry.Detail{}, apperror.Conflict.ErrorfWithRemedy(report.Remedy, "the tools of %q cannot be listed, so nothing was accepted: %s", name, report.Cause)
		}
		review.Digest = report.Digest
	}
	err = p.servers.UpdateRecord(ctx, r, func(_ database.Querier, r *registry.Record, l *registry.Listing) error {
		if l.At.IsZero() || r.BuildOffer(*l).Digest != review.Digest {
			return apperror.Conflict.Errorf("the tools of %q no longer match the reviewed digest; review them again", name)
		}
		if pin && r.Pins == nil {
			r.Pins = map[string]node.Tool{}
		}
		return acceptDifferences(r, *l, review.Tools)
	})
	if err != nil {
		return registry.Detail{}, err
	}
	return p.servers.GetDetailUnchecked(ctx, a, name)
}

// acceptDifferences accepts the differences of the tools in only, or of all tools if it is empty.
func acceptDifferences(r *registry.Record, l registry.Listing, only []string) error {
	var names []string
	for _, d := range r.BuildOffer(l).Differences {
		names = append(names, d.Tool)
		if len(only) > 0 && !slices.Contains(only, d.Tool) {
			continue
		}
		if d.Now == nil {
			delete(r.Pins, d.Tool) // MaxEffects keeps its entry, in case it is listed again as a read
			continue
		}
		if r.Pins != nil {
			r.Pins[d.Tool] = *d.Now
		}
		delete(r.MaxEffects, d.Tool)
	}
	r.RecordEffects(l.Tools)
	var diagnostics schema.Diagnostics
	for _, name := range only {
		if !slices.Contains(names, name) {
			diagnostics.Errorf("tools", "%q has no change to accept%s", name, schema.DidYouMean(name, names))
		}
	}
	return diagnostics.Err()
}

// UnpinTools lets a server's tools change again. One that was seen as a write still stays a write.
func (p *Pins) UnpinTools(ctx context.Context, a access.Actor, name string) (registry.Detail, error) {
	r, err := p.servers.GetAuthorizedRecord(ctx, a, access.UpdateServers, name)
	if err != nil {
		return registry.Detail{}, err
	}
	err = p.servers.UpdateRecord(ctx, r, func(_ database.Querier, r *registry.Record, _ *registry.Listing) error {
		r.Pins = nil
		return nil
	})
	if err != nil {
		return registry.Detail{}, err
	}
	return p.servers.GetDetailUnchecked(ctx, a, name)
}
