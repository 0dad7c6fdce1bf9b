package node

import "time"

// Effect specifies whether calling a tool may change anything.
type Effect string

// The effects. Auto appears only in a [Policy].
const (
	Auto  Effect = "auto" // a read if the server marks the tool read-only, else a write
	Read  Effect = "read"
	Write Effect = "write"
)

// Approval specifies when a call requires a user's approval.
type Approval string

// The approval modes.
const (
	ByEnvironment Approval = "environment" // writes in a protected environment
	Always        Approval = "always"
	Never         Approval = "never" // a write in a protected environment is refused
)

// Policy is the set of limits that a builder put on a block. The host enforces it.
type Policy struct {
	// Timeout bounds the start and each call.
	Timeout  time.Duration `json:"timeout"`
	Effect   Effect        `json:"effect"`
	Approval Approval      `json:"approval"`
	// ApprovalTimeout is how long a call may wait for a person. Expiry denies.
	ApprovalTimeout time.Duration `json:"approvalTimeout"`
	// MaxCallsPerTool counts per agent run.
	MaxCallsPerTool int `json:"maxCallsPerTool"`
	// MaxResultBytes bounds the text that a model gets from one call, notices included.
	MaxResultBytes int `json:"maxResultBytes"`
	// Optional makes a server that is down at the start a warning.
	Optional bool `json:"optional,omitempty"`
}

// DefaultPolicy returns the limits that hold where a builder set none.
func DefaultPolicy() Policy {
	return Policy{
		Timeout:         time.Minute,
		Effect:          Auto,
		Approval:        ByEnvironment,
		ApprovalTimeout: 24 * time.Hour,
		MaxCallsPerTool: 25,
		MaxResultBytes:  64 << 10,
	}
}
