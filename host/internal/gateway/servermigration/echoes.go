package servermigration

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

// maskEchoedKeys masks the keys of a server's URL or command line in the results that echo them, as the guard does for
// new results, and in the timeline and output of the same runs. It must precede convertCalls, which removes the
// addresses. An unfinished run is skipped, because its later calls may use the value as an argument.
func (c *converter) maskEchoedKeys(ctx context.Context) error {
	type row struct {
		seq        int64
		run, entry string
	}
	err := forEachRow(ctx, c.tx, func(r *row) []any { return []any{&r.seq, &r.run, &r.entry} }, func(r row) int64 { return r.seq },
		`SELECT seq, run, entry FROM calls WHERE seq > $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = calls.run AND status NOT IN ('succeeded', 'failed', 'cancelled'))
		ORDER BY seq LIMIT $2`, func(r row) error {
			keys := listAddressKeys(gjson.Get(r.entry, "address").Str)
			if len(keys) == 0 {
				return nil
			}
			result, _, err := database.QueryOne(ctx, c.tx, database.Value[string], `SELECT result FROM calls WHERE seq = $1`, r.seq)
			if masked := maskFields(node.Mask{}.With(keys...), result, "result", "whole"); masked != result {
				c.echoMasks[r.run] = c.echoMasks[r.run].With(keys...)
				_, err = c.tx.Exec(ctx, `UPDATE calls SET result = $2 WHERE seq = $1`, r.seq, masked)
			}
			return err
		})
	for run, mask := range c.echoMasks {
		if err == nil {
			err = c.maskRun(ctx, run, mask)
		}
	}
	return err
}

// listAddressKeys returns the keys in a plaintext address, which is a URL or a command line.
func listAddressKeys(address string) []string {
	if node.Origin(address) != "" {
		return secretscan.ListOpaqueURLParts(address)
	}
	words := strings.Fields(address)
	for i, word := range words {
		words[i] = strings.Trim(word, `"`)
	}
	return secretscan.ListArgumentKeys(words[min(1, len(words)):])
}

// maskRun applies mask to the steps and the output of run. convertCheckpoints applies it to the checkpoints.
func (c *converter) maskRun(ctx context.Context, run string, mask node.Mask) error {
	type row struct{ node, kind, name, body string }
	steps, err := database.QueryAll(ctx, c.tx, func(r *row) []any { return []any{&r.node, &r.kind, &r.name, &r.body} },
		`SELECT node, kind, name, body FROM steps WHERE run = $1`, run)
	for _, step := range steps {
		if masked := string(mask.JSON([]byte(step.body))); masked != step.body && err == nil {
			_, err = c.tx.Exec(ctx, `UPDATE steps SET body = $5 WHERE run = $1 AND node = $2 AND kind = $3 AND name = $4`, run, step.node, step.kind, step.name, masked)
		}
	}
	if err != nil {
		return err
	}
	output, found, err := database.QueryOne(ctx, c.tx, database.Value[string], `SELECT output FROM run_data WHERE run = $1 AND output IS NOT NULL`, run)
	if found {
		_, err = c.tx.Exec(ctx, `UPDATE run_data SET output = $2 WHERE run = $1`, run, string(mask.JSON([]byte(output))))
	}
	return err
}

// maskCheckpoint applies mask to the checkpoint of a finished run, except for the addresses of its calls, from which a
// later conversion may have to compute digests.
func maskCheckpoint(mask node.Mask, output string) string {
	masked := string(mask.JSON([]byte(output)))
	for i, call := range gjson.Get(output, "calls").Array() {
		if address := call.Get("address"); address.Exists() {
			masked = setRaw(masked, fmt.Sprintf("calls.%d.address", i), address.Raw)
		}
	}
	return masked
}
