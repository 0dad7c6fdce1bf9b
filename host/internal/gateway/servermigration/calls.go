package servermigration

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

func (c *converter) convertCalls(ctx context.Context) error {
	type row struct {
		seq           int64
		server, entry string
	}
	return forEachRow(ctx, c.tx, func(r *row) []any { return []any{&r.seq, &r.server, &r.entry} }, func(r row) int64 { return r.seq },
		`SELECT seq, server, entry FROM calls WHERE seq > $1 ORDER BY seq LIMIT $2`, func(r row) error {
			entry, err := c.convertCall(r.entry)
			if err != nil {
				return err
			}
			if err := c.addFingerprint(r.entry, entry); err != nil || entry == r.entry {
				return err
			}
			server := cmp.Or(gjson.Get(entry, "serverId").Str, gjson.Get(entry, "server").Str, fmt.Sprintf("%.500s", gjson.Get(entry, "address").Str))
			if _, err := c.tx.Exec(ctx, `UPDATE calls SET server = $2, entry = $3 WHERE seq = $1`, r.seq, server, entry); err != nil {
				return err
			}
			return c.maskResult(ctx, r.seq, r.entry)
		})
}

// maskResult masks the result column of the call seq, if the call may have echoed its address.
func (c *converter) maskResult(ctx context.Context, seq int64, oldEntry string) error {
	if gjson.Get(oldEntry, "code").Str == "" && secretscan.FindURLKeys(gjson.Get(oldEntry, "address").Str) == nil {
		return nil
	}
	result, _, err := database.QueryOne(ctx, c.tx, database.Value[string], `SELECT result FROM calls WHERE seq = $1`, seq)
	if masked := maskFields(c.getResultMask(oldEntry), result, "result", "whole"); masked != result {
		_, err = c.tx.Exec(ctx, `UPDATE calls SET result = $2 WHERE seq = $1`, seq, masked)
	}
	return err
}

// addFingerprint records how the conversion of a call changed its fingerprint, if its outcome is unknown.
func (c *converter) addFingerprint(oldCall, newCall string) error {
	if host.Status(gjson.Get(oldCall, "status").Str) != host.Unknown {
		return nil
	}
	var a host.Attempt
	if err := database.Decode([]byte(oldCall), &a); err != nil {
		return err
	}
	oldFingerprint := a.Fingerprint()
	a.Address = gjson.Get(newCall, "address").Str
	c.fingerprints[oldFingerprint] = a.Fingerprint()
	return nil
}

func (c *converter) convertUnknownOutcomes(ctx context.Context) error {
	fingerprints, err := database.QueryAll(ctx, c.tx, database.Value[string], `SELECT DISTINCT fingerprint FROM unknown_outcomes`)
	for _, fingerprint := range fingerprints {
		if err != nil {
			break
		}
		if converted, found := c.fingerprints[fingerprint]; found {
			err = replaceFingerprint(ctx, c.tx, fingerprint, converted)
		} else {
			_, err = c.tx.Exec(ctx, `INSERT INTO server_migration_tasks VALUES ($1) ON CONFLICT DO NOTHING`, outcomesTask)
		}
	}
	return err
}

func (c *converter) convertApprovals(ctx context.Context) error {
	return c.forEachJSONRow(ctx, `SELECT id, request, asked_at FROM approvals WHERE id > $1 ORDER BY id LIMIT $2`, func(r jsonRow) error {
		request, err := c.convertReference(r.body, r.at)
		if err == nil && request != r.body {
			_, err = c.tx.Exec(ctx, `UPDATE approvals SET request = $2 WHERE id = $1`, r.key, request)
		}
		return err
	})
}

// convertTickets converts the idempotency records of MCP clients, whose fingerprints covered the server's name.
func (c *converter) convertTickets(ctx context.Context) error {
	environments, err := database.QueryAll(ctx, c.tx, database.Value[string], `SELECT name FROM environments`)
	if err != nil {
		return err
	}
	return c.forEachJSONRow(ctx, `SELECT id, body, 0 FROM endpoint_tickets WHERE id > $1 ORDER BY id LIMIT $2`, func(r jsonRow) error {
		oldCall := gjson.Get(r.body, "call").Raw
		call, err := c.convertCall(oldCall)
		if err != nil || call == oldCall {
			return err
		}
		if err := c.addFingerprint(oldCall, call); err != nil {
			return err
		}
		_, err = c.tx.Exec(ctx, `UPDATE endpoint_tickets SET body = $2 WHERE id = $1`, r.key, setRaw(r.body, "call", call))
		// A record does not store its environment, so each is tried.
		for _, environment := range environments {
			if err == nil && gjson.Get(call, "serverId").Exists() {
				_, err = c.tx.Exec(ctx, `UPDATE endpoint_tickets SET fingerprint = $3 WHERE id = $1 AND fingerprint = $2
					AND NOT EXISTS (SELECT 1 FROM endpoint_tickets WHERE fingerprint = $3)`,
					r.key, computeTicketFingerprint(call, "server", environment), computeTicketFingerprint(call, "serverId", environment))
			}
		}
		return err
	})
}

// computeTicketFingerprint returns the fingerprint that package mcpserver gives call, with the value of serverKey as the
// server.
func computeTicketFingerprint(call, serverKey, environment string) string {
	fields, digest := gjson.Parse(call), sha256.New()
	arguments := string(node.CanonicalizeJSON([]byte(fields.Get("arguments").Raw)))
	for _, part := range []string{fields.Get("run").Str, fields.Get(serverKey).Str, environment, fields.Get("tool").Str, arguments} {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}
