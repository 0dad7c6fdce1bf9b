package host

import (
	"context"
	"errors"
	"sync"

	"github.com/mcpblock/mcpblock/node"
)

// SessionPool lets the toolsets of one run share one session for each block, so that a server's state carries over
// from node to node. The zero value is ready to use.
type SessionPool struct {
	mu      sync.Mutex
	entries map[poolKey]*poolEntry
	// retainCounts has the number of unreleased [SessionPool.Retain] calls for each block ID.
	retainCounts map[string]int
}

type poolKey struct {
	block, params, address, connection string
	unfiltered                         bool
}

type poolEntry struct {
	// lock is held while the session is being opened or listed.
	lock chan struct{}
	// session is written under both lock and SessionPool.mu. userCount is protected by SessionPool.mu.
	session   *session
	userCount int
}

// Retain keeps the session of the block with an ID open while no toolset uses it, until release is called.
func (p *SessionPool) Retain(blockID string) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retainCounts == nil {
		p.retainCounts = map[string]int{}
	}
	p.retainCounts[blockID]++
	return sync.OnceFunc(func() { p.updateAndSweep(func() { p.retainCounts[blockID]-- }) })
}

// updateAndSweep runs update under the lock, and closes the sessions that are then neither used nor retained.
func (p *SessionPool) updateAndSweep(update func()) {
	var unused []*session
	p.mu.Lock()
	update()
	for key, entry := range p.entries {
		if entry.userCount == 0 && p.retainCounts[key.block] == 0 {
			if delete(p.entries, key); entry.session != nil {
				unused = append(unused, entry.session)
			}
		}
	}
	p.mu.Unlock()
	for _, s := range unused {
		s.release()
	}
}

func (p *SessionPool) addUser(key poolKey) *poolEntry {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries == nil {
		p.entries = map[poolKey]*poolEntry{}
	}
	if p.entries[key] == nil {
		p.entries[key] = &poolEntry{lock: make(chan struct{}, 1)}
	}
	p.entries[key].userCount++
	return p.entries[key]
}

// borrowSession returns a reference to the session for key and its current listing. It calls open if there is no
// session, or if that session has been lost.
func (p *SessionPool) borrowSession(ctx context.Context, key poolKey, credential node.Credential, open func() (*session, node.Listing, error)) (*session, node.Listing, error) {
	entry := p.addUser(key)
	removeUser := func() { p.updateAndSweep(func() { entry.userCount-- }) }
	select {
	case entry.lock <- struct{}{}:
	case <-ctx.Done():
		removeUser()
		return nil, node.Listing{}, ctx.Err()
	}
	defer func() { <-entry.lock }()
	listing, err := entry.relistTools(ctx, credential)
	if err != nil && ctx.Err() == nil {
		var opened *session
		if opened, listing, err = open(); err == nil {
			lost := entry.session
			p.updateAndSweep(func() { entry.session = opened })
			if lost != nil {
				lost.release()
			}
		}
	}
	if err != nil {
		removeUser()
		return nil, listing, err
	}
	shared := entry.session
	shared.refCount.Add(1)
	return newSession(shared.Session, credential, func() {
		shared.release()
		removeUser()
	}), listing, nil
}

func (e *poolEntry) relistTools(ctx context.Context, credential node.Credential) (node.Listing, error) {
	if e.session == nil {
		return node.Listing{}, errors.New("no session is open")
	}
	if !credential.Equal(e.session.credential) {
		if err := e.session.replaceCredential(ctx, credential); err != nil {
			return node.Listing{}, err
		}
	}
	return e.session.List(ctx)
}
