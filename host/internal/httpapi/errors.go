package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// statusClientClosedRequest is logged when the client disconnects before the response.
const statusClientClosedRequest = 499

// problem is the body of every error response. Its name is an OpenAPI schema name.
type problem struct {
	Code        string             `json:"code" doc:"What kind of failure it is, such as not_found, or a block's own code, such as server_unreachable."`
	Message     string             `json:"message"`
	Remedy      *schema.Remedy     `json:"remedy,omitempty"`
	Diagnostics schema.Diagnostics `json:"diagnostics" doc:"The problems with fields, each under its path."`
	status      int
	// retryAfterSeconds is the Retry-After value; the minimum sent is 1.
	retryAfterSeconds int
}

var statusByKind = map[apperror.Kind]int{
	apperror.Invalid:         http.StatusBadRequest,
	apperror.Unauthenticated: http.StatusUnauthorized,
	apperror.Forbidden:       http.StatusForbidden,
	apperror.NotFound:        http.StatusNotFound,
	apperror.Conflict:        http.StatusConflict,
	apperror.Busy:            http.StatusTooManyRequests,
}

// newProblem returns an error response whose code is derived from status.
func newProblem(status int, message string) *problem {
	code := apperror.Invalid
	switch status {
	case http.StatusRequestEntityTooLarge:
		code = "too_large"
	case http.StatusInternalServerError:
		code = "internal"
	case http.StatusServiceUnavailable:
		code = "unavailable"
	}
	for kind, kindStatus := range statusByKind {
		if kindStatus == status {
			code = kind
		}
	}
	return &problem{Code: string(code), Message: message, status: status}
}

func newTooLargeError(limit int) *problem {
	return newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB", limit>>20))
}

// toProblem converts err to an error response. An internal error is logged and not disclosed.
func (s *Server) toProblem(x *requestState, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	kind := apperror.KindOf(err)
	p := newProblem(statusByKind[kind], err.Error())
	p.Remedy = schema.RemedyOf(err)
	if p.Diagnostics, _ = errors.AsType[schema.Diagnostics](err); kind == apperror.Invalid && p.Diagnostics != nil {
		p.status = http.StatusUnprocessableEntity
	}
	if failure, ok := errors.AsType[*node.Error](err); ok {
		// Never 401 or 5xx: a client would attribute those to this server, not the block's.
		p.Code, p.status = string(failure.Code), cmp.Or(p.status, http.StatusUnprocessableEntity)
		p.Message = strings.Replace(p.Message, failure.Error(), failure.Message, 1)
		if failure.Code == node.Forbidden {
			p.status = http.StatusForbidden
		}
	}
	switch {
	case p.status != 0:
		return p
	case x.request.Context().Err() != nil:
		return newProblem(statusClientClosedRequest, "the request was cancelled by the client")
	}
	if databaseErr := s.checkDatabase(x.request.Context()); databaseErr != nil {
		return databaseErr
	}
	return s.logInternalError(x, err)
}

// logInternalError logs err and returns a generic 500 response.
func (s *Server) logInternalError(x *requestState, err error) *problem {
	s.app.Log.Error("a request failed", "route", x.request.Pattern, "user", x.actor.User, "error", err)
	return newProblem(http.StatusInternalServerError, "internal server error; see the server log for the cause")
}

// newInputError is huma's error for a request that it cannot parse. It omits the values, which may be secrets.
func newInputError(status int, message string, errs ...error) huma.StatusError {
	p := newProblem(status, message)
	for _, err := range errs {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			if inBody, text, ok := strings.Cut(detail.Message, fieldSeparator); ok {
				field, detail.Message = inBody, text
			}
			p.Diagnostics.Errorf(field, "%s", detail.Message)
		}
	}
	if p.Diagnostics != nil {
		p.Message = p.Diagnostics.Error()
	}
	return p
}

func (p *problem) Error() string { return p.Message }

func (p *problem) GetStatus() int { return p.status }

func (p *problem) GetHeaders() http.Header {
	switch p.status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {strconv.Itoa(max(p.retryAfterSeconds, 1))}}
	}
	return nil
}

func (p *problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	_ = encodeJSON(w, p) // fails only if the client has disconnected
}
