package servermigration

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
	"github.com/mcpblock/mcpblock/internal/secretscan"
)

// convertFrozenLists converts each frozen tool list and gives it a new hash, because a short secret could be guessed from
// the old one.
func (c *converter) convertFrozenLists(ctx context.Context) error {
	converted := map[string]bool{} // a list is visited again if its new hash sorts after the old one
	err := c.forEachJSONRow(ctx, `SELECT hash, body, used_at FROM documents WHERE hash > $1 ORDER BY hash LIMIT $2`, func(r jsonRow) error {
		if converted[r.key] {
			return nil
		}
		body, err := c.convertFrozenList(r)
		if err != nil || body == r.body {
			return err
		}
		digest := sha256.Sum256([]byte(body))
		hash := hex.EncodeToString(digest[:16])
		c.documentHashes[r.key], converted[hash] = hash, true
		if _, err := c.tx.Exec(ctx, `INSERT INTO documents VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, hash, database.TimeValue(r.at), body); err != nil {
			return err
		}
		_, err = c.tx.Exec(ctx, `DELETE FROM documents WHERE hash = $1`, r.key)
		return err
	})
	if err != nil || len(c.documentHashes) == 0 {
		return err
	}
	return c.forEachJSONRow(ctx, `SELECT id, '', 0 FROM runs WHERE id > $1 ORDER BY id LIMIT $2`, func(run jsonRow) error { return c.convertSteps(ctx, run.key) })
}

func (c *converter) convertFrozenList(r jsonRow) (string, error) {
	body := r.body
	for i, block := range gjson.Get(body, "blocks").Array() {
		converted, err := c.convertReference(block.Raw, r.at)
		if err != nil {
			return "", err
		}
		if address := block.Get("target.address").Str; secretscan.FindURLKeys(address) != nil {
			frozen := host.FrozenBlock{Params: []byte(block.Get("params").Raw), Target: host.Target{Address: address}}
			redacted := history.RedactFrozen(host.Frozen{Blocks: []host.FrozenBlock{frozen}}).Blocks[0]
			converted = setString(setRaw(converted, "params", string(redacted.Params)), "target.address", redacted.Target.Address)
		}
		body = setRaw(body, fmt.Sprint("blocks.", i), maskFields(c.errorMask, converted, "warnings"))
	}
	return body, nil
}

// convertSteps points the steps of run at the converted frozen lists.
func (c *converter) convertSteps(ctx context.Context, run string) error {
	type row struct{ node, kind, name, document, body string }
	steps, err := database.QueryAll(ctx, c.tx, func(r *row) []any { return []any{&r.node, &r.kind, &r.name, &r.document, &r.body} },
		`SELECT node, kind, name, document, body FROM steps WHERE run = $1 AND document <> ''`, run)
	for _, step := range steps {
		if hash, found := c.documentHashes[step.document]; found && err == nil {
			_, err = c.tx.Exec(ctx, `UPDATE steps SET document = $5, body = $6 WHERE run = $1 AND node = $2 AND kind = $3 AND name = $4`,
				run, step.node, step.kind, step.name, hash, maskFields(c.errorMask, setString(step.body, "frozen", hash), "warnings"))
		}
	}
	return err
}

// convertCheckpoints converts the outputs of the engine's steps, which DBOS stores as JSON.
func (c *converter) convertCheckpoints(ctx context.Context) error {
	table, existsQuery := "operation_outputs", `SELECT 1 FROM sqlite_master WHERE name = 'operation_outputs'`
	if c.isPostgres {
		table, existsQuery = "dbos.operation_outputs", `SELECT 1 WHERE to_regclass('dbos.operation_outputs') IS NOT NULL`
	}
	if _, exists, err := database.QueryOne(ctx, c.tx, database.Value[int], existsQuery); !exists {
		return err // no run has started
	}
	type row struct {
		step   int64
		output string
	}
	return c.forEachJSONRow(ctx, `SELECT DISTINCT workflow_uuid, '', 0 FROM `+table+` WHERE workflow_uuid > $1 ORDER BY workflow_uuid LIMIT $2`, func(run jsonRow) error {
		checkpoints, err := database.QueryAll(ctx, c.tx, func(r *row) []any { return []any{&r.step, &r.output} },
			`SELECT function_id, output FROM `+table+` WHERE workflow_uuid = $1 AND output LIKE '{%'`, run.key)
		if err != nil {
			return err
		}
		for _, checkpoint := range checkpoints {
			output, err := c.convertCheckpoint(checkpoint.output)
			if mask, found := c.echoMasks[run.key]; found {
				output = maskCheckpoint(mask, output)
			}
			if err == nil && output != checkpoint.output {
				_, err = c.tx.Exec(ctx, `UPDATE `+table+` SET output = $3 WHERE workflow_uuid = $1 AND function_id = $2`, run.key, checkpoint.step, output)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *converter) convertCheckpoint(output string) (string, error) {
	if hash, found := c.documentHashes[gjson.Get(output, "frozen").Str]; found {
		output = setString(output, "frozen", hash)
	}
	for i, call := range gjson.Get(output, "calls").Array() {
		converted, err := c.convertCall(call.Raw)
		if err != nil {
			return "", err
		}
		output = setRaw(output, fmt.Sprint("calls.", i), converted)
	}
	return maskFields(c.errorMask, output, "failure"), nil
}

// maskErrors masks the errors of runs and the text of undelivered notices, and repeats the failed health checks.
func (c *converter) maskErrors(ctx context.Context) error {
	err := c.forEachJSONRow(ctx, `SELECT id, error, 0 FROM runs WHERE id > $1 AND error IS NOT NULL ORDER BY id LIMIT $2`, func(r jsonRow) (err error) {
		if masked := string(c.errorMask.JSON([]byte(r.body))); masked != r.body {
			_, err = c.tx.Exec(ctx, `UPDATE runs SET error = $2 WHERE id = $1`, r.key, masked)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = c.forEachJSONRow(ctx, `SELECT id, body, 0 FROM notices WHERE id > $1 ORDER BY id LIMIT $2`, func(r jsonRow) (err error) {
		_, keys := secretscan.RedactURLKeys(gjson.Get(r.body, "text").Str)
		if masked := maskFields(c.errorMask.With(keys...), r.body, "text"); masked != r.body {
			_, err = c.tx.Exec(ctx, `UPDATE notices SET body = $2 WHERE id = $1`, r.key, masked)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = c.tx.Exec(ctx, `UPDATE server_health SET next_check = 0, process = '', checkup = CASE WHEN checkup LIKE '%"failure":%' THEN '' ELSE checkup END`)
	return err
}
