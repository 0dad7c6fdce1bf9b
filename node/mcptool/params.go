package mcptool

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// params are a block's decoded params, with defaults and diagnostics. They are immutable and shared between sessions.
type params struct {
	Server                 string            `json:"server"`
	URL                    string            `json:"url"`
	Transport              string            `json:"transport"`
	Connection             string            `json:"connection"`
	Headers                map[string]string `json:"headers"`
	TimeoutSeconds         float64           `json:"timeoutSeconds"`
	Include                string            `json:"include"`
	Tools                  []string          `json:"tools"`
	Effect                 node.Effect       `json:"effect"`
	Approval               node.Approval     `json:"approval"`
	ApprovalTimeoutMinutes float64           `json:"approvalTimeoutMinutes"`
	MaxCallsPerTool        int               `json:"maxCallsPerTool"`
	MaxResultKB            int               `json:"maxResultKB"`
	Optional               bool              `json:"optional"`

	diagnostics schema.Diagnostics
}

func readParams(raw json.RawMessage) *params {
	p := new(params)
	general := spec().Fields.Decode(raw, p)

	// A block-specific error for a field replaces the generic diagnostic for that field.
	var specific schema.Diagnostics
	rejectExpressions(gjson.ParseBytes(raw), "", &specific)
	for _, check := range []func() schema.Diagnostics{p.checkServer, p.checkURL, p.checkHeaders, p.checkSelection} {
		specific = append(specific, excludeFailedPaths(specific, check())...)
	}
	p.diagnostics = slices.DeleteFunc(append(excludeFailedPaths(specific, general), specific...), quotesHeaderLine)
	slices.SortStableFunc(p.diagnostics, func(a, b schema.Diagnostic) int { return fieldIndex(a) - fieldIndex(b) })
	return p
}

// excludeFailedPaths returns the diagnostics of more at paths that have no error in known.
func excludeFailedPaths(known, more schema.Diagnostics) schema.Diagnostics {
	hasError := map[string]bool{}
	for _, d := range known {
		hasError[d.Path] = hasError[d.Path] || !d.Warning
	}
	return slices.DeleteFunc(more, func(d schema.Diagnostic) bool { return hasError[d.Path] })
}

// fieldIndex orders diagnostics as the form does, with unknown keys last.
func fieldIndex(d schema.Diagnostic) int {
	key, _, _ := strings.Cut(d.Path, ".")
	if i := slices.IndexFunc(spec().Fields, func(f schema.Field) bool { return f.Key == key }); i >= 0 {
		return i
	}
	return len(spec().Fields)
}

func rejectExpressions(value gjson.Result, path string, ds *schema.Diagnostics) {
	if _, rest, opens := strings.Cut(value.Str, "{{"); opens && strings.Contains(rest, "}}") {
		ds.Errorf(path, "cannot contain an expression: this block's params are literal, so that no input can set its limits")
	}
	if value.Type == gjson.JSON && !strings.Contains(path, ".") { // no param is nested deeper
		for key, member := range value.ForEach {
			rejectExpressions(member, strings.TrimPrefix(path+"."+key.String(), "."), ds)
		}
	}
}

func (p *params) checkServer() (ds schema.Diagnostics) {
	if p.Server == "" {
		return nil
	}
	set := map[string]bool{"url": p.URL != "", "connection": p.Connection != "", "transport": p.Transport == transportSSE}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if set[key] {
			ds.Errorf(key, "cannot be set together with server, which has its own; remove one of the two")
		}
	}
	return ds
}

func (p *params) checkSelection() (ds schema.Diagnostics) {
	switch named := len(p.Tools) > 0; {
	case p.Include == includeAll && named:
		ds.Errorf("tools", "would be ignored, and every tool offered; set include to %q or %q, or remove tools", includeSelected, includeExcept)
	case p.Include == includeSelected && !named:
		ds.Errorf("tools", "must list at least one tool name when include is %q", includeSelected)
	case p.Include == includeExcept && !named:
		ds.Warnf("tools", "is empty, so every tool is offered")
	}
	return ds
}

func (p *params) buildConfig() node.Config {
	if p.diagnostics.Err() != nil { // the URL may contain a secret, and the limits may be invalid
		return node.Config{Policy: node.DefaultPolicy(), Diagnostics: slices.Clone(p.diagnostics)}
	}
	return node.Config{
		Address:     p.URL,
		Diagnostics: slices.Clone(p.diagnostics),
		Policy: node.Policy{
			Timeout:         p.timeout(),
			Effect:          p.Effect,
			Approval:        p.Approval,
			ApprovalTimeout: toDuration(p.ApprovalTimeoutMinutes, time.Minute),
			MaxCallsPerTool: p.MaxCallsPerTool,
			MaxResultBytes:  p.MaxResultKB << 10,
			Optional:        p.Optional,
		},
	}
}

func (p *params) timeout() time.Duration { return toDuration(p.TimeoutSeconds, time.Second) }

// toDuration converts n units to a duration of at least 1ns, because a host might treat 0 as no limit.
func toDuration(n float64, unit time.Duration) time.Duration {
	return max(time.Duration(math.Round(n*float64(unit))), 1)
}
