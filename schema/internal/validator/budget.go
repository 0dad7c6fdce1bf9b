package validator

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// maxValidationTime bounds one call of [Validate].
const maxValidationTime = 5 * time.Second

// A step is one subschema applied to one value. The step limit is linear in the input size, which aborts an
// exponential schema before it has used much time or memory.
const (
	baseSteps    = 200_000
	stepsPerByte = 50
)

var errBudgetExceeded = errors.New("schema validation takes too long; send a smaller or simpler value")

// validationBudget aborts a validation that exceeds its step limit or deadline. The library does not support
// cancellation, so it panics with a [validationAbort], which [findViolations] recovers.
type validationBudget struct {
	ctx            context.Context
	deadline       time.Time
	remainingSteps int
	mismatchCount  int
	// invalidElementBudget counts down with each invalid item or member.
	invalidElementBudget int
}

type validationAbort struct{ err error }

func (m *validationBudget) resetLimits(ctx context.Context, size, maxInvalidElements int) {
	*m = validationBudget{ctx: ctx, deadline: time.Now().Add(maxValidationTime), remainingSteps: baseSteps + stepsPerByte*size, invalidElementBudget: maxInvalidElements}
}

func (m *validationBudget) consumeStep() {
	if m.remainingSteps--; m.remainingSteps%32 == 0 {
		m.checkLimits()
	}
}

func (m *validationBudget) checkLimits() {
	if err := m.ctx.Err(); err != nil {
		panic(validationAbort{fmt.Errorf("schema validation was cancelled: %w", err)})
	}
	if m.remainingSteps <= 0 || time.Now().After(m.deadline) {
		panic(validationAbort{errBudgetExceeded})
	}
}
