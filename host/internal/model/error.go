package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// ErrorKind determines whether a failed attempt is repeated.
type ErrorKind int

// The kinds of [Error].
const (
	// Permanent errors recur on every attempt: a wrong key, an exhausted quota, an invalid request.
	Permanent ErrorKind = iota
	// Transient errors are retried until [Config.RetryTimeout].
	Transient
	// Unreachable means that no connection to the URL has ever succeeded in this
	// process. It is transient only if the caller knows that the URL has worked.
	Unreachable
	// Defective means that the model generated an unusable reply. [Conversation.Generate] repeats the attempt.
	Defective
)

// Error is a failed attempt to generate a reply. It holds no secret.
type Error struct {
	Kind ErrorKind
	// Code is set if the failure has a more specific code than model_failed.
	Code    node.Code
	Message string
	Remedy  *schema.Remedy
	// RetryAfter is the delay that the provider requested.
	RetryAfter time.Duration
	// Status and Body are those of the response, if the server reported the error.
	Status int
	Body   string

	// Correction tells the model what to change. If it is empty, the request is repeated unchanged.
	Correction string
	// Discarded has the usage of an unusable reply, and the text that Correction refers to.
	Discarded Reply
}

// Errorf returns an [Error] with a formatted message.
func Errorf(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// ErrorRemedy implements [schema.RemedyError].
func (e *Error) ErrorRemedy() *schema.Remedy { return e.Remedy }

// WithCode sets the code and returns e.
func (e *Error) WithCode(code node.Code) *Error {
	e.Code = code
	return e
}

// WithCorrection sets the correction and returns e.
func (e *Error) WithCorrection(correction string) *Error {
	e.Correction = correction
	return e
}

// ComputeBackoff returns the delay after failureCount consecutive failures. It
// doubles from 0.5 s to 30 s, less a random jitter of up to a half.
func ComputeBackoff(failureCount int) time.Duration {
	delay := min(250*time.Millisecond<<min(failureCount, 10), 30*time.Second)
	return delay - rand.N(delay/2)
}

// Excerpt reduces text from a server or a model to one printable line for an error message.
func Excerpt(text string) string {
	const maxBytes = 600
	if len(text) > maxBytes {
		text = text[:maxBytes] + "…"
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
