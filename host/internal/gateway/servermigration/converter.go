package servermigration

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/node"
)

// converter rewrites the records of one transaction. It edits their JSON in place, so arguments keep their bytes.
type converter struct {
	tx         database.Querier
	isPostgres bool
	// servers are the records as an earlier version stored them, and privateAddresses their addresses.
	servers          []*registry.Record
	privateAddresses []string
	// errorMask hides the possible keys of the servers' URLs and arguments, which a server may have echoed in an error.
	errorMask node.Mask
	// echoMasks hides the keys that a server echoed in a finished run, by run.
	echoMasks map[string]node.Mask
	// loadKey is nil if the addresses of registered servers are left for later.
	loadKey func() (registry.AddressKey, error)
	key     registry.AddressKey

	// fingerprints and documentHashes map old values to new ones.
	fingerprints, documentHashes map[string]string
}

func newConverter(ctx context.Context, tx database.Querier, isPostgres bool) (*converter, error) {
	c := &converter{tx: tx, isPostgres: isPostgres, fingerprints: map[string]string{}, documentHashes: map[string]string{}, echoMasks: map[string]node.Mask{}}
	records, err := database.QueryAll(ctx, tx, func(r *registry.Record) []any { return []any{&r.ID, database.JSON(r)} }, `SELECT id, record FROM servers`)
	for i := range records {
		r := &records[i]
		c.servers, c.privateAddresses = append(c.servers, r), append(c.privateAddresses, r.FormatPrivateAddress())
		public := secretscan.ListPossibleKeys(node.Origin(r.URL))
		private := secretscan.ListPossibleKeys(r.URL)
		if r.Command != nil {
			public, private = secretscan.ListPossibleKeys(r.Command.Path), secretscan.ListPossibleKeys(r.Command.String())
		}
		c.errorMask = c.errorMask.With(slices.DeleteFunc(private, func(word string) bool { return slices.Contains(public, word) })...)
	}
	return c, err
}

// findServerID returns the id of the server that a record made at the given time refers to, or "" if it was deleted.
// A name may have moved to another server since, so an equal address and connection outweigh an equal name.
func (c *converter) findServerID(reference gjson.Result, at time.Time) string {
	name, address, connection := reference.Get("server").Str, reference.Get("address").Str, reference.Get("connection").Str
	bestID, bestScore := "", 0
	for i, r := range c.servers {
		score := 0
		if c.privateAddresses[i] == address && r.Connection == connection {
			score += 2
		}
		if r.Name == name {
			score++
		}
		if score > bestScore && !r.Created.After(at) {
			bestID, bestScore = r.ID, score
		}
	}
	return bestID
}

// convertReference returns a JSON object that has the keys server, address and connection, such as a call or a frozen
// block, with the server's id and without the plaintext address. at is when the object was created or last used.
func (c *converter) convertReference(object string, at time.Time) (_ string, err error) {
	reference := gjson.Parse(object)
	address := reference.Get("address").Str
	publicAddress, _ := secretscan.RedactURLKeys(address)
	if reference.Get("server").Str != "" {
		if id := cmp.Or(reference.Get("serverId").Str, c.findServerID(reference, at)); id != "" {
			object = setString(object, "serverId", id)
		}
		if c.loadKey == nil || address == "" {
			return object, nil
		}
		if c.key == nil {
			if c.key, err = c.loadKey(); err != nil {
				return "", err
			}
		}
		publicAddress = c.key.ToPublicAddress(address)
	}
	if publicAddress != address {
		object = setString(object, "address", publicAddress)
	}
	return object, nil
}

// convertCall is convertReference for a call, whose result it also masks.
func (c *converter) convertCall(call string) (string, error) {
	converted, err := c.convertReference(call, gjson.Get(call, "started").Time())
	return maskFields(c.getResultMask(call), converted, "result", "whole"), err
}

// getResultMask returns the mask for the result of an unconverted call. A successful result keeps the possible keys,
// since most are ids that later calls depend on.
func (c *converter) getResultMask(call string) (mask node.Mask) {
	if gjson.Get(call, "code").Str != "" {
		mask = c.errorMask
	}
	if _, keys := secretscan.RedactURLKeys(gjson.Get(call, "address").Str); keys != nil && node.Origin(gjson.Get(call, "address").Str) != "" {
		return mask.With(keys...)
	}
	return mask
}

func maskFields(mask node.Mask, object string, paths ...string) string {
	for _, path := range paths {
		if value := gjson.Get(object, path); value.Exists() {
			object = setRaw(object, path, string(mask.JSON([]byte(value.Raw))))
		}
	}
	return object
}

// sjson fails only for an invalid path, and the paths here are constants.

func setString(object, path, value string) string {
	object, _ = sjson.Set(object, path, value)
	return object
}

func setRaw(object, path, raw string) string {
	object, _ = sjson.SetRaw(object, path, raw)
	return object
}

// batchSize bounds the memory that a large table needs.
const batchSize = 200

// forEachRow calls visit for each row of query, which selects up to $2 rows whose key is greater than $1, in key order.
func forEachRow[T, K any](ctx context.Context, tx database.Querier, columns database.Columns[T], getKey func(T) K, query string, visit func(T) error) error {
	var lastKey K
	for {
		rows, err := database.QueryAll(ctx, tx, columns, query, lastKey, batchSize)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
			lastKey = getKey(row)
		}
		if len(rows) < batchSize {
			return nil
		}
	}
}

// jsonRow is a row with a text key, a JSON column and the time of its creation or last use.
type jsonRow struct {
	key, body string
	at        time.Time
}

func (c *converter) forEachJSONRow(ctx context.Context, query string, visit func(jsonRow) error) error {
	return forEachRow(ctx, c.tx, func(r *jsonRow) []any { return []any{&r.key, &r.body, database.Time(&r.at)} }, func(r jsonRow) string { return r.key }, query, visit)
}
