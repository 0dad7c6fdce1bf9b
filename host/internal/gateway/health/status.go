package health

import (
	"cmp"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// healthCheck is the result of the last check.
type healthCheck struct {
	Failure   *node.Error `json:"failure,omitempty"`
	Checked   time.Time   `json:"checked"`
	Connected time.Time   `json:"connected"`
}

// processState is a local server's state as published by a serving host. It is valid until Expires.
type processState struct {
	Phase   node.Phase     `json:"phase"`
	Reason  string         `json:"reason,omitempty"`
	Remedy  *schema.Remedy `json:"remedy,omitempty"`
	Expires time.Time      `json:"expires"`
}

// healthRow is a row of server_health.
type healthRow struct {
	server string
	healthCheck
	processState
}

func (v *healthRow) scanTargets() []any {
	return []any{&v.server, database.JSON(&v.healthCheck), database.JSON(&v.processState)}
}

func (v healthRow) computeHealth(r *registry.Record) registry.Health {
	h := registry.Health{Status: registry.Active, Checked: v.Checked, Connected: v.Connected}
	if v.Failure != nil {
		h.Status, h.Code, h.Cause, h.Remedy = registry.Failing, v.Failure.Code, v.Failure.Message, v.Failure.Remedy
	}
	switch {
	case r.Disabled:
		h.Status, h.Code, h.Cause, h.Remedy = registry.Inactive, "", "", nil
		if r.Command != nil {
			h.State = registry.Disabled
		}
	case r.Command == nil:
	case time.Now().After(v.Expires):
		h.State, h.Reason = node.Stopped, cmp.Or(h.Cause, `each run starts it; "mcpblock serve" keeps it started`)
	case v.Phase == node.Stopped:
		h.Status, h.Code, h.Cause, h.Remedy = registry.Failing, node.ServerUnreachable, v.Reason, v.Remedy
		fallthrough
	default:
		h.State, h.Reason = v.Phase, v.Reason
	}
	return h
}

// getTimestamp returns the current time in UTC, at the precision of the database.
func getTimestamp() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
