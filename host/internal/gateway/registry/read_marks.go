package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// ReadMark is an administrator's statement that an unannotated tool only reads.
type ReadMark struct {
	// Definition is the reviewed definition. The mark applies to no other.
	Definition node.Tool `json:"definition"`
	MarkedBy   string    `json:"markedBy"`
	MarkedAt   time.Time `json:"markedAt"`
}

// ReadMarkStatus is the state of a tool's [ReadMark].
type ReadMarkStatus struct {
	MarkedBy string    `json:"markedBy"`
	MarkedAt time.Time `json:"markedAt"`
	// Lost is true if the tool has changed since it was marked. Definition is then the one that was marked.
	Lost       bool       `json:"lost"`
	Definition *node.Tool `json:"definition,omitempty"`
}

// MarkReadRequest names the tools to mark.
type MarkReadRequest struct {
	Tools []string `json:"tools"`
	// Digest is the [Offer.Digest] of the reviewed list. If the last known list differs, nothing is marked.
	Digest string `json:"digest"`
}

// UnmarkReadRequest names the tools whose marks to remove.
type UnmarkReadRequest struct {
	Tools []string `json:"tools"`
}

// MarkRead marks the reviewed definitions of tools as reads, all or none. A tool that its server annotates as a read
// needs no mark, and is skipped.
func (reg *Registry) MarkRead(ctx context.Context, a access.Actor, name string, request MarkReadRequest) (Detail, error) {
	return reg.updateReadMarks(ctx, a, name, func(r *Record, l Listing) error {
		tools, err := r.findToolsToMark(l, request)
		if r.ReadMarks == nil {
			r.ReadMarks = map[string]ReadMark{}
		}
		for _, tool := range tools {
			r.ReadMarks[tool.Name] = ReadMark{Definition: tool, MarkedBy: a.User, MarkedAt: getTimestamp()}
		}
		return err
	})
}

// CheckMarkRead returns the error that [Registry.MarkRead] would return, and stores nothing.
func (reg *Registry) CheckMarkRead(ctx context.Context, a access.Actor, name string, request MarkReadRequest) error {
	r, err := reg.GetAuthorizedRecord(ctx, a, access.Administer, name)
	if err != nil {
		return err
	}
	l, err := reg.loadListing(ctx, r)
	if err == nil {
		_, err = r.findToolsToMark(l, request)
	}
	return err
}

// findToolsToMark validates request against l, and returns the requested tools that need a new mark.
func (r *Record) findToolsToMark(l Listing, request MarkReadRequest) (tools []node.Tool, _ error) {
	switch {
	case len(request.Tools) == 0:
		return nil, apperror.Invalid.Errorf("name at least one tool to mark")
	case l.At.IsZero():
		return nil, apperror.Conflict.Errorf("the tools of %q are not known yet; test the server, then review them", r.Name)
	case request.Digest == "":
		return nil, apperror.Invalid.Errorf("the digest of the reviewed tool list is required")
	case request.Digest != l.computeDigest():
		return nil, apperror.Conflict.Errorf("the tools of %q no longer match the reviewed digest, so nothing was marked; review them again", r.Name)
	}
	listed := make(map[string]node.Tool, len(l.Tools))
	for _, tool := range l.Tools {
		listed[tool.Name] = tool
	}
	var diagnostics schema.Diagnostics
	for _, name := range request.Tools {
		if tool, found := listed[name]; !found {
			diagnostics.Errorf("tools", "the server has no tool %.200q%s", name, schema.DidYouMean(name, listSortedNames(l.Tools)))
		} else if reason := r.explainFixedWrite(tool); reason != "" {
			diagnostics.Errorf("tools", "%q cannot be marked as a read: %s", name, reason)
		} else if tool.Declared() == node.Auto && !r.isMarkedRead(tool) {
			tools = append(tools, tool)
		}
	}
	return tools, diagnostics.Err()
}

// UnmarkRead removes the marks of tools, all or none, including lost marks and those of tools that are no longer listed.
func (reg *Registry) UnmarkRead(ctx context.Context, a access.Actor, name string, request UnmarkReadRequest) (Detail, error) {
	return reg.updateReadMarks(ctx, a, name, func(r *Record, _ Listing) error {
		if len(request.Tools) == 0 {
			return apperror.Invalid.Errorf("name at least one tool to unmark")
		}
		var diagnostics schema.Diagnostics
		markedNames := slices.Sorted(maps.Keys(r.ReadMarks))
		for _, tool := range findMissing(request.Tools, markedNames) {
			diagnostics.Errorf("tools", "%.200q has no read mark%s", tool, schema.DidYouMean(tool, markedNames))
		}
		for _, tool := range request.Tools {
			delete(r.ReadMarks, tool)
		}
		return diagnostics.Err()
	})
}

// updateReadMarks authorizes a, and saves the changes of update unless it fails.
func (reg *Registry) updateReadMarks(ctx context.Context, a access.Actor, name string, update func(*Record, Listing) error) (Detail, error) {
	// A mark removes an approval, unlike the rules that UpdateServers allows, which only narrow.
	r, err := reg.GetAuthorizedRecord(ctx, a, access.Administer, name)
	if err != nil {
		return Detail{}, err
	}
	if err := reg.UpdateRecord(ctx, r, func(_ database.Querier, r *Record, l *Listing) error { return update(r, *l) }); err != nil {
		return Detail{}, err
	}
	return reg.GetDetailUnchecked(ctx, a, name)
}

// explainFixedWrite returns the reason that tool is a write regardless of any mark, or "".
func (r *Record) explainFixedWrite(tool node.Tool) string {
	switch {
	case tool.Declared() == node.Write:
		return "its server declares that it writes"
	case r.effectDowngraded(tool):
		return "it was seen as a write, and that change has not been accepted"
	case r.Floor.Effect == node.Write || r.ToolFloors[tool.Name].Effect == node.Write:
		return "a rule of the server sets effect: write"
	}
	return ""
}

// isMarkedRead reports whether tool has a mark for its current definition.
func (r *Record) isMarkedRead(tool node.Tool) bool {
	mark, found := r.ReadMarks[tool.Name]
	return found && mark.Definition.Equal(tool)
}

// hasLostReadMark reports whether tool has changed since it was marked, and is not annotated as a read instead.
func (r *Record) hasLostReadMark(tool node.Tool) bool {
	mark, found := r.ReadMarks[tool.Name]
	return found && !mark.Definition.Equal(tool) && tool.Declared() != node.Read
}

// getReadMarkStatus returns nil if tool has neither a current nor a lost mark.
func (r *Record) getReadMarkStatus(tool node.Tool) *ReadMarkStatus {
	switch mark := r.ReadMarks[tool.Name]; {
	case r.isMarkedRead(tool):
		return &ReadMarkStatus{MarkedBy: mark.MarkedBy, MarkedAt: mark.MarkedAt}
	case r.hasLostReadMark(tool):
		return &ReadMarkStatus{MarkedBy: mark.MarkedBy, MarkedAt: mark.MarkedAt, Lost: true, Definition: new(mark.Definition)}
	}
	return nil
}

// WithoutReadMarks returns r, or a copy of it that has no marks.
func (r *Record) WithoutReadMarks() *Record {
	if len(r.ReadMarks) > 0 {
		r = new(*r)
		r.ReadMarks = nil
	}
	return r
}
