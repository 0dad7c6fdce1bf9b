package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mcpblock/mcpblock/host/internal/access"
)

// route declares one operation of the API.
type route struct {
	huma.Operation
	accessRule
	// skipAudit marks a mutating route that is too frequent, or changes too little, to log at level Info.
	skipAudit bool
	stream    bool
	// startsRun marks a route that is rejected before its body is read while the engine is at capacity.
	startsRun bool
}

// newAPIRoute declares a route under /api/v1. pattern is a method and a path.
func newAPIRoute(pattern, id string, rule accessRule, summary string) route {
	return newRootRoute(strings.Replace(pattern, " ", " /api/v1", 1), id, rule, summary)
}

func newRootRoute(pattern, id string, rule accessRule, summary string) route {
	method, path, _ := strings.Cut(pattern, " ")
	return route{Method: method, Path: path, OperationID: id, Summary: summary, accessRule: rule}
}

func (r route) withCreatedStatus() route {
	r.DefaultStatus = http.StatusCreated
	return r
}

func (r route) withoutAudit() route {
	r.skipAudit = true
	return r
}

func (r route) withDescription(description string) route {
	r.Description = description
	return r
}

// The inputs that many routes share.
type (
	empty     struct{}
	nameInput struct {
		Name string `path:"name"`
	}
	idInput struct {
		ID string `path:"id"`
	}
	bodyEnvelope[T any]     struct{ Body T }
	nameAndBodyInput[T any] struct {
		Name string `path:"name"`
		Body T
	}
)

// PageParams is the query string of a paginated list.
type PageParams struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"0" maximum:"1000"`
}

type requestStateKey struct{}

func getRequestState(ctx context.Context) *requestState {
	return ctx.Value(requestStateKey{}).(*requestState)
}

// registerRoute adds a route whose handler returns a huma output struct.
func registerRoute[I, O any](s *Server, r route, handler func(context.Context, access.Actor, *I) (*O, error)) {
	if r.auth == "" {
		panic("the route " + r.OperationID + " has no access rule")
	}
	r.addOpenAPIMetadata(s.api.OpenAPI())
	// Validating against the schema would decode each body into a map first. See decodeJSON.
	r.SkipValidateBody, r.RejectUnknownQueryParameters = true, r.auth == authLoginOrToken
	r.BodyReadTimeout, r.MaxBodyBytes = bodyTimeout, maxBodyBytes
	if r.auth == authNone {
		r.MaxBodyBytes = maxAnonymousBodyBytes
	}
	r.Middlewares = huma.Middlewares{s.newAuthMiddleware(r)}
	if body, ok := reflect.TypeFor[I]().FieldByName("Body"); ok {
		r.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{}}
		defer func() { r.RequestBody.Required = len(getRequiredKeys(body.Type)) > 0 }()
	}
	huma.Register(s.api, r.Operation, func(ctx context.Context, in *I) (*O, error) {
		x := getRequestState(ctx)
		out, err := handler(ctx, x.actor, in)
		if err != nil {
			return nil, s.toProblem(x, err)
		}
		return out, nil
	})
}

// registerJSON adds a route that responds with JSON.
func registerJSON[I, O any](s *Server, r route, handler func(context.Context, access.Actor, *I) (O, error)) {
	registerRoute(s, r, func(ctx context.Context, a access.Actor, in *I) (*bodyEnvelope[O], error) {
		out, err := handler(ctx, a, in)
		return &bodyEnvelope[O]{out}, err
	})
}

// registerNoContent adds a route that responds with 204 No Content.
func registerNoContent[I any](s *Server, r route, handler func(context.Context, access.Actor, *I) error) {
	registerRoute(s, r, func(ctx context.Context, a access.Actor, in *I) (*empty, error) { return nil, handler(ctx, a, in) })
}

// registerRaw adds a route whose handler writes the response itself. It may return an error only before its first
// write.
func registerRaw[I any](s *Server, r route, mediaType string, handler func(*requestState, *I) error) {
	r.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString}}}}}
	registerRoute(s, r, func(ctx context.Context, _ access.Actor, in *I) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(huma.Context) {
			x := getRequestState(ctx)
			x.Header().Set("Content-Type", mediaType)
			if err := handler(x, in); err != nil {
				s.toProblem(x, err).write(x)
			}
		}}, nil
	})
}

// The adapters below convert an app operation to a route handler that passes on the route's input.

func adaptNoInput[O any](operation func(context.Context, access.Actor) (O, error)) func(context.Context, access.Actor, *empty) (O, error) {
	return func(ctx context.Context, a access.Actor, _ *empty) (O, error) { return operation(ctx, a) }
}

func adaptName[O any](operation func(context.Context, access.Actor, string) (O, error)) func(context.Context, access.Actor, *nameInput) (O, error) {
	return func(ctx context.Context, a access.Actor, in *nameInput) (O, error) { return operation(ctx, a, in.Name) }
}

func adaptNameNoContent(operation func(context.Context, access.Actor, string) error) func(context.Context, access.Actor, *nameInput) error {
	return func(ctx context.Context, a access.Actor, in *nameInput) error { return operation(ctx, a, in.Name) }
}

func adaptID[O any](operation func(context.Context, access.Actor, string) (O, error)) func(context.Context, access.Actor, *idInput) (O, error) {
	return func(ctx context.Context, a access.Actor, in *idInput) (O, error) { return operation(ctx, a, in.ID) }
}

func adaptBody[B, O any](operation func(context.Context, access.Actor, B) (O, error)) func(context.Context, access.Actor, *bodyEnvelope[B]) (O, error) {
	return func(ctx context.Context, a access.Actor, in *bodyEnvelope[B]) (O, error) {
		return operation(ctx, a, in.Body)
	}
}

func adaptNameAndBody[B, O any](operation func(context.Context, access.Actor, string, B) (O, error)) func(context.Context, access.Actor, *nameAndBodyInput[B]) (O, error) {
	return func(ctx context.Context, a access.Actor, in *nameAndBodyInput[B]) (O, error) {
		return operation(ctx, a, in.Name, in.Body)
	}
}
