package health

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

const (
	// processStateTTL is how long a published process state stays valid if the host crashes.
	processStateTTL  = 30 * time.Second
	reconcileTimeout = 15 * time.Second
)

// localServerReconciler keeps one host's local servers running and publishes their state to other processes.
type localServerReconciler struct {
	servers *registry.Registry
	store   *Store
	plugins *host.Host

	published map[string]publishedState // by id
}

type publishedState struct {
	processState
	epoch int
	// down is true if the server has stopped and has not reached Running since.
	down bool
}

func (k *localServerReconciler) reconcileServers(ctx context.Context, enabled []*registry.Record) error {
	local := slices.DeleteFunc(slices.Clone(enabled), func(r *registry.Record) bool { return r.Command == nil })
	if len(local)+len(k.published) == 0 {
		return nil
	}
	states := make(map[string]processState, len(local))
	var desired []node.Server
	for _, r := range local {
		if dest, err := k.servers.LoadDestination(ctx, r); err != nil {
			states[r.Name] = processState{Phase: node.Stopped, Reason: err.Error(), Remedy: schema.RemedyOf(err)}
		} else {
			desired = append(desired, *dest.Server)
		}
	}
	reported, failure := k.setDesiredServers(ctx, desired)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i, server := range desired {
		if failure != nil {
			states[server.Name] = processState{Phase: node.Stopped, Reason: failure.Error()}
		} else {
			states[server.Name] = processState{Phase: reported[i].Phase, Reason: reported[i].Reason}
		}
	}
	before := k.published
	k.published = make(map[string]publishedState, len(local))
	for _, r := range local {
		if err := k.publishState(ctx, r, before[r.ID], states[r.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (k *localServerReconciler) setDesiredServers(ctx context.Context, desired []node.Server) ([]node.ServerState, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	block, err := k.plugins.Block(ctx, registry.ToolBlockType)
	if err != nil {
		return nil, err
	}
	supervisor, ok := block.(node.ProcessSupervisor)
	if !ok {
		return nil, errors.New("the mcp-tool plugin does not support supervising local servers")
	}
	states, err := supervisor.Keep(ctx, desired)
	if err == nil && len(states) != len(desired) {
		return nil, errors.New("the mcp-tool plugin did not return a state for every local server")
	}
	return states, err
}

// publishState stores state if it has changed or the published state is about to expire.
func (k *localServerReconciler) publishState(ctx context.Context, r *registry.Record, previous publishedState, state processState) error {
	k.published[r.ID] = previous
	if previous.epoch == r.Epoch && previous.Phase == state.Phase && previous.Reason == state.Reason && time.Until(previous.Expires) > processStateTTL/2 {
		return nil
	}
	state.Expires = getTimestamp().Add(processStateTTL)
	current := publishedState{state, r.Epoch, state.Phase == node.Stopped || previous.down && state.Phase == node.Starting}
	recovered := previous.down && !current.down
	err := k.store.saveProcessState(ctx, r.ID, current.processState, recovered)
	if err == nil {
		k.published[r.ID] = current
	}
	return err
}

// stopServers terminates the local servers and clears their published state. Errors are ignored: plugin exit and expiry have
// the same effect.
func (k *localServerReconciler) stopServers(ctx context.Context) {
	if len(k.published) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reconcileTimeout)
	defer cancel()
	_, _ = k.setDesiredServers(ctx, nil)
	for id, last := range k.published {
		_ = k.store.clearProcessState(ctx, id, last.processState)
	}
}
