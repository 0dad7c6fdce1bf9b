package registry

import (
	"context"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// Status is a server's health status. It is informational; only disabling a server blocks calls.
type Status string

// The statuses.
const (
	Active   Status = "active"   // enabled, and not known to be failing
	Inactive Status = "inactive" // disabled
	Failing  Status = "error"
)

// Disabled is the state of a disabled local server.
const Disabled node.Phase = "disabled"

// Health is the result of a server's last health check and its process state.
type Health struct {
	Status Status `json:"status"`
	// Code, Cause and Remedy describe the failure when Status is [Failing].
	Code   node.Code      `json:"code,omitempty"`
	Cause  string         `json:"cause,omitempty"`
	Remedy *schema.Remedy `json:"remedy,omitempty"`
	// Checked is the time of the last check, and Connected that of the last successful one.
	Checked   time.Time `json:"checked,omitzero"`
	Connected time.Time `json:"connected,omitzero"`
	// State is for a local server: running, starting, disabled, or stopped for Reason.
	State  node.Phase `json:"state,omitempty"`
	Reason string     `json:"reason,omitempty"`
}

// HealthStore stores the health of each server. Package health implements it.
type HealthStore interface {
	// InsertRow schedules the first check of a new server.
	InsertRow(ctx context.Context, tx database.Querier, id string) error
	// ResetRow schedules a check now and clears the process state. If clearResult is true, it also clears the result of
	// the last check.
	ResetRow(ctx context.Context, tx database.Querier, id string, clearResult bool) error
	// NotifyChanged is called after a server is added, edited or deleted. It must not block.
	NotifyChanged()
	// LoadHealth returns the health of each of servers, in order.
	LoadHealth(ctx context.Context, servers ...*Record) ([]Health, error)
}
