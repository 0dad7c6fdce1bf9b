package subprocess

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/node"
)

const (
	// startTimeout allows for a launcher such as npx that downloads the server first.
	startTimeout = 90 * time.Second
	// The restart backoff doubles up to maxBackoff, and is reset once a process has run for maxBackoff.
	minBackoff = 250 * time.Millisecond
	maxBackoff = time.Minute
)

// Supervise replaces the set of servers that always have a warm process, and returns their states in order without
// blocking. A previously supervised server that is omitted, or whose command changed, is stopped with its leases.
func (p *Pool[C]) Supervise(servers []node.Server) []node.ServerState {
	p.mu.Lock()
	defer p.mu.Unlock()
	states := make([]node.ServerState, len(servers))
	desired := map[*serverEntry[C]]bool{}
	for n, config := range servers {
		switch {
		case config.Command == nil:
			states[n] = node.ServerState{Name: config.Name, Phase: node.Stopped, Reason: "it has no command"}
		case p.ctx.Err() != nil:
			states[n] = node.ServerState{Name: config.Name, Phase: node.Stopped, Reason: "the plugin is stopping"}
		default:
			s := p.getOrAddServer(config)
			if !s.supervised {
				s.supervised = true
				s.setPhase(node.Starting, "")
				p.running.Go(func() { p.superviseServer(s) })
			}
			desired[s], states[n] = true, s.state
		}
	}
	for _, s := range p.servers {
		if s.supervised && !desired[s] {
			p.removeServer(s, errDeregistered)
		}
	}
	return states
}

// superviseServer maintains a warm process for s until s.ctx is done.
func (p *Pool[C]) superviseServer(s *serverEntry[C]) {
	backoff := minBackoff
	for s.ctx.Err() == nil {
		p.mu.Lock()
		i := p.ensureNextInstance(s)
		if s.state.Phase == node.Stopped {
			s.setPhase(node.Starting, "")
		}
		p.mu.Unlock()

		startTime := time.Now()
		startErr := p.monitorInstance(i)
		if startErr == nil || time.Since(startTime) > maxBackoff && i.isConnected() {
			backoff = minBackoff
		}
		if startErr == nil {
			continue
		}
		p.mu.Lock()
		s.setPhase(node.Stopped, startErr.Message)
		p.mu.Unlock()

		select {
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		case <-s.ctx.Done():
		}
	}
}

// monitorInstance returns nil when a run acquires i, or an error when i fails to start or exits.
func (p *Pool[C]) monitorInstance(i *instance[C]) *node.Error {
	startCtx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	select {
	case <-i.acquired:
	case <-i.startDone:
	case <-startCtx.Done():
	}
	if isClosed(i.acquired) && !isClosed(i.startDone) {
		return nil
	}
	if startErr := i.awaitStart(startCtx); startErr != nil {
		i.stop(errStartTimeout) // if it has not failed already
		return startErr
	}
	p.mu.Lock()
	i.server.setPhase(node.Running, "")
	p.mu.Unlock()

	process := i.process.Load()
	select {
	case <-i.acquired:
	case <-process.exited:
	}
	if isClosed(i.acquired) {
		return nil
	}
	return process.exitError("")
}

// setPhase records a change of phase. The caller holds the pool's lock.
func (s *serverEntry[C]) setPhase(phase node.Phase, reason string) {
	if s.state.Phase != phase {
		s.state = node.ServerState{Name: s.Name, Phase: phase, Reason: reason, Since: time.Now()}
	}
}
