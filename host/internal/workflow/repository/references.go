package repository

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/workflow"
	"github.com/mcpblock/mcpblock/schema"
)

// reference is a server or a connection that a workflow names.
type reference struct {
	kind schema.Kind
	name string
}

func collectReferences(ctx context.Context, checker *workflow.Checker, w *workflow.Workflow) []reference {
	var references []reference
	for _, n := range w.Nodes {
		spec, _ := checker.FindSpec(ctx, n.Type)
		references = appendReferences(references, gjson.ParseBytes(n.Params), spec.Fields)
	}
	return references
}

func appendReferences(references []reference, params gjson.Result, fields schema.Fields) []reference {
	values := params.Map()
	for _, field := range fields {
		switch value := values[field.Key]; {
		case field.Kind == schema.Object:
			references = appendReferences(references, value, field.Fields)
		case (field.Kind == schema.Server || field.Kind == schema.Connection) && value.Str != "":
			references = append(references, reference{field.Kind, value.Str})
		case field.Kind == schema.List && field.Key == "servers":
			for _, item := range value.Array() {
				for line := range strings.Lines(item.Str) {
					references = append(references, reference{schema.Server, strings.TrimSpace(line)})
				}
			}
		}
	}
	return references
}

func insertReferences(ctx context.Context, tx database.Querier, key versionKey, references []reference) error {
	for _, u := range references {
		if _, err := tx.Exec(ctx, `INSERT INTO workflow_references VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, string(u.kind), u.name, key.name, key.version); err != nil {
			return err
		}
	}
	return nil
}
