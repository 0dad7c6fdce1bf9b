package runstore

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/node"
)

// A large result is stored only in its call's row. The row is committed before anything that refers to it, and is
// deleted after the run's checkpoints, in the transaction that deletes the run.

// maxInlineResultBytes is the size of the largest result that checkpoints and outputs contain.
const maxInlineResultBytes = 64 << 10

func measureResult(r *node.Result) int {
	const partOverheadBytes = 16
	size := len(r.Structured)
	for _, p := range r.Content {
		size += partOverheadBytes + len(p.Text) + len(p.Data) + len(p.URI) + len(p.Name) + len(p.MIMEType)
	}
	return size
}

// HasLargeResult reports whether a has a result that [OmitLargeResult] removes.
func HasLargeResult(a host.Attempt) bool {
	return a.Whole != nil && measureResult(a.Whole) > maxInlineResultBytes
}

// OmitLargeResult returns a, which must have been saved, without its result if that is large. Whole then has only the
// size, in CutFrom, and Result only the text of a failure.
func OmitLargeResult(a host.Attempt) host.Attempt {
	if !HasLargeResult(a) {
		return a
	}
	a.Whole = &node.Result{CutFrom: measureResult(a.Whole)}
	a.Result.Content = slices.DeleteFunc(slices.Clone(a.Result.Content), func(p node.Part) bool { return a.Code == "" || p.Type != node.TextPart })
	return a
}

func isResultOmitted(a host.Attempt) bool {
	return a.Whole != nil && a.Whole.CutFrom > 0 && measureResult(a.Whole) == 0
}

// OutputReference stands for the output of a node that [FormatCallOutput] derives from a stored call.
type OutputReference struct {
	Call host.CallID `json:"call"`
	// Bytes is the size of the call's result.
	Bytes int `json:"bytes"`
}

// referencePrefix starts an encoded OutputReference. No JSON value starts with it, so no output is mistaken for one.
const referencePrefix = "@"

// ParseOutputReference returns the reference that output encodes, or nil if output is JSON.
func ParseOutputReference(output json.RawMessage) (reference *OutputReference) {
	if encoded, ok := bytes.CutPrefix(output, []byte(referencePrefix)); ok {
		_ = json.Unmarshal(encoded, &reference) // only FormatCallOutput writes it
	}
	return reference
}

// FormatCallOutput returns the output of a node that made the call a. If the result of a was omitted, the output is an
// encoded [OutputReference], not JSON.
func FormatCallOutput(a host.Attempt) (json.RawMessage, error) {
	if isResultOmitted(a) {
		encoded, err := json.Marshal(OutputReference{a.CallID, a.Whole.CutFrom})
		return append([]byte(referencePrefix), encoded...), err
	}
	result := a.Result
	if a.Whole != nil {
		result = *a.Whole
	}
	return json.Marshal(struct {
		Text       string          `json:"text"`
		Content    []node.Part     `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
		Code       node.Code       `json:"code,omitempty"`
		Warning    string          `json:"warning,omitempty"`
	}{result.Text(), append([]node.Part{}, result.Content...), result.Structured, a.Code != "", a.Code, a.Warning})
}

// LoadOutput returns the output that reference stands for, without a permission check.
func (s *Store) LoadOutput(ctx context.Context, reference OutputReference) (json.RawMessage, error) {
	call, err := history.LoadCall(ctx, s.db, reference.Call)
	if err != nil {
		return nil, err
	}
	return FormatCallOutput(call.Attempt)
}

// outputResolver replaces the output references of one report.
type outputResolver struct {
	store *Store
	// calls are those that the report has loaded.
	calls   []history.Call
	outputs map[host.CallID]json.RawMessage
}

// resolveOutput returns output, or the JSON that it refers to.
func (r *outputResolver) resolveOutput(ctx context.Context, output json.RawMessage) (_ json.RawMessage, err error) {
	reference := ParseOutputReference(output)
	if reference == nil {
		return output, nil
	} else if resolved, ok := r.outputs[reference.Call]; ok {
		return resolved, nil
	}
	if i := slices.IndexFunc(r.calls, func(c history.Call) bool { return c.CallID == reference.Call && c.Status.Final() }); i >= 0 {
		output, err = FormatCallOutput(r.calls[i].Attempt)
	} else if err = r.store.reserveReportBytes(ctx, reference.Bytes); err == nil {
		output, err = r.store.LoadOutput(ctx, *reference)
	}
	if r.outputs == nil {
		r.outputs = map[host.CallID]json.RawMessage{}
	}
	r.outputs[reference.Call] = output
	return output, err
}
