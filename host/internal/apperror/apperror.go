// Package apperror classifies errors by how the caller can handle them. The CLI maps a [Kind] to an exit status and
// the API maps it to an HTTP status. Field validation errors are [schema.Diagnostics].
package apperror

import (
	"errors"
	"fmt"

	"github.com/mcpblock/mcpblock/schema"
)

// Kind is a kind of failure. Test for it with [errors.Is].
type Kind string

// The kinds of failure.
const (
	Invalid         Kind = "invalid"         // the request is malformed
	Unauthenticated Kind = "unauthenticated" // the caller is not authenticated
	Forbidden       Kind = "forbidden"
	NotFound        Kind = "not_found"
	Conflict        Kind = "conflict" // the request conflicts with stored state
	Busy            Kind = "busy"     // try again later
)

func (k Kind) Error() string { return string(k) }

// Errorf returns an error of this kind, whose text is the message alone.
func (k Kind) Errorf(format string, args ...any) error {
	return &kindError{k, fmt.Errorf(format, args...)}
}

// ErrorfWithRemedy is like [Kind.Errorf], for an error whose remedy [schema.RemedyOf] returns.
func (k Kind) ErrorfWithRemedy(remedy *schema.Remedy, format string, args ...any) error {
	return schema.WithRemedy(k.Errorf(format, args...), remedy)
}

type kindError struct {
	kind Kind
	err  error
}

func (f *kindError) Error() string   { return f.err.Error() }
func (f *kindError) Unwrap() []error { return []error{f.kind, f.err} }

// KindOf returns the kind of err, or "" for an internal error.
func KindOf(err error) Kind {
	if kind, ok := errors.AsType[Kind](err); ok {
		return kind
	}
	if _, ok := errors.AsType[schema.Diagnostics](err); ok {
		return Invalid
	}
	return ""
}
