package toolcall

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/node"
)

// clientScope is the value of unknown_outcomes.run for the calls of all MCP clients.
const clientScope = ""

// RepeatsUnknownOutcome reports whether a write equal to a, by any run or MCP client, has an unacknowledged unknown
// outcome. Registering, editing or deleting a server changes its address, so an equal write to a different address
// counts too if [mayShareServer] is true.
func RepeatsUnknownOutcome(ctx context.Context, q database.Querier, a host.Attempt) (bool, error) {
	if isRecorded, hasRecords, err := findFingerprint(ctx, q, a.Fingerprint()); isRecorded || !hasRecords {
		return isRecorded, err
	}
	calls, err := history.ListUnacknowledgedByTool(ctx, q, a.Tool)
	for _, c := range calls {
		if c.Address == a.Address || !mayShareServer(a, c.Attempt) {
			continue
		}
		readdressed := a
		if readdressed.Address = c.Address; !readdressed.Repeats(c.Attempt) {
			continue
		}
		if isRecorded, _, err := findFingerprint(ctx, q, c.Fingerprint()); isRecorded || err != nil {
			return isRecorded, err
		}
	}
	return false, err
}

// findFingerprint reports whether fingerprint has an unacknowledged unknown outcome, and whether any write has one.
func findFingerprint(ctx context.Context, q database.Querier, fingerprint string) (isRecorded, hasRecords bool, err error) {
	return database.QueryOne(ctx, q, database.Value[bool],
		`SELECT EXISTS (SELECT 1 FROM unknown_outcomes WHERE fingerprint = $1) FROM unknown_outcomes LIMIT 1`, fingerprint)
}

// mayShareServer reports whether a and b, whose addresses differ, may have the same destination. A registered server's
// address has a digest in place of all but its origin or program, so only that part can be compared.
func mayShareServer(a, b host.Attempt) bool {
	if a.Server == "" && b.Server == "" {
		return false
	}
	return a.ServerID != "" && a.ServerID == b.ServerID || getOriginOrProgram(a.Address) == getOriginOrProgram(b.Address)
}

func getOriginOrProgram(address string) string {
	program, _, _ := strings.Cut(address, "#")
	return cmp.Or(node.Origin(address), program)
}

// trackUnknownOutcome records a if it is a write whose outcome is unknown. The record lasts until it is acknowledged.
func trackUnknownOutcome(ctx context.Context, tx database.Querier, o Origin, a host.Attempt) error {
	if a.Status != host.Unknown {
		return nil
	}
	scope := a.Run
	if o.IsClient {
		scope = clientScope
	}
	_, err := tx.Exec(ctx, `INSERT INTO unknown_outcomes VALUES ($1, $2) ON CONFLICT DO NOTHING`, a.Fingerprint(), scope)
	return err
}

// RetractUnknownOutcome deletes the record that was made for an MCP client's write a before its real outcome was saved,
// unless the record also covers another call.
func RetractUnknownOutcome(ctx context.Context, tx database.Querier, a host.Attempt) error {
	calls, err := listClientCalls(ctx, tx, a.Fingerprint())
	if err != nil || len(calls) > 0 {
		return err
	}
	_, err = deleteClientRecord(ctx, tx, a.Fingerprint())
	return err
}

// listClientCalls returns the unacknowledged calls of MCP clients that have fingerprint.
func listClientCalls(ctx context.Context, q database.Querier, fingerprint string) ([]history.Call, error) {
	calls, err := history.ListUnacknowledged(ctx, q)
	return slices.DeleteFunc(calls, func(c history.Call) bool { return getScope(c) != clientScope || c.Fingerprint() != fingerprint }), err
}

// getScope returns the value of unknown_outcomes.run for c. Only the calls of runs have a turn.
func getScope(c history.Call) string {
	if c.Turn == 0 {
		return clientScope
	}
	return c.Run
}

func deleteClientRecord(ctx context.Context, tx database.Querier, fingerprint string) (found bool, err error) {
	deletedCount, err := tx.Exec(ctx, `DELETE FROM unknown_outcomes WHERE fingerprint = $1 AND run = $2`, fingerprint, clientScope)
	return deletedCount > 0, err
}
