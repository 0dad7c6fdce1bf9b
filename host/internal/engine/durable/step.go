package durable

import (
	"context"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// Workflow is one execution of a run's function. Steps are identified by the order in which they start, which must be
// the same in every replay.
type Workflow struct{ dbos dbos.Context }

// RunStep returns the checkpoint of the next step, after executing operation if it has none.
func (w Workflow) RunStep[T any](name string, operation func() (T, error)) (T, error) {
	return dbos.RunAsStep(w.dbos, func(context.Context) (T, error) { return operation() }, dbos.WithStepName(name))
}

// StartStep is [Workflow.RunStep] in the background. It calls onDone with the result, unless it returns an error.
func (w Workflow) StartStep[T any](name string, operation func() (T, error), onDone func(T, error)) error {
	outcomes, err := dbos.Go(w.dbos, func(context.Context) (T, error) { return operation() }, dbos.WithStepName(name))
	if err == nil {
		go func() {
			outcome := <-outcomes
			onDone(outcome.Result, outcome.Err)
		}()
	}
	return err
}
