// Package validator checks and repairs JSON against untrusted JSON Schemas, within limits on time and memory.
// Package schema exports its functions and documents their contracts.
package validator

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpblock/mcpblock/internal/cache"
	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
)

// validatorPools holds the validators of each schema that are not in use.
var validatorPools = cache.Cache[chan *compiledSchema]{Limit: 2 << 20}

// Validate returns an error that lists the violations of schema in instance, or that wraps [ErrUnusable].
func Validate(ctx context.Context, schema, instance json.RawMessage) error {
	value, err := strictjson.Decode(instance)
	if err != nil {
		return err
	}
	violations, err := findViolations(ctx, schema, value, len(instance), defaultMaxInvalidElements)
	if violations != nil {
		return errors.New(strings.Join(formatViolations(violations), "; "))
	}
	return err
}

// findViolations validates value, whose JSON text has size bytes. Once more
// than maxInvalidElements items and members have failed, each remaining array
// or object is checked only up to its first invalid element.
func findViolations(ctx context.Context, schema json.RawMessage, value any, size, maxInvalidElements int) (violations *jsonschema.ValidationError, err error) {
	pool := validatorPools.Get(schema, func() chan *compiledSchema { return make(chan *compiledSchema, runtime.GOMAXPROCS(0)) })
	var v *compiledSchema
	select {
	case v = <-pool:
	default:
		if v, err = compileSchema(schema); err != nil {
			return nil, err
		}
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case validationAbort:
			err = r.err
		default:
			err = newUnusableError("%v", r)
		}
		v.budget = validationBudget{} // releases ctx
		select {
		case pool <- v:
		default:
		}
	}()
	v.budget.resetLimits(ctx, size, maxInvalidElements)
	err = v.root.Validate(value)
	if violations, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return violations, nil
	}
	return nil, err
}
