package node

import "context"

// Resource is a document that a server offers.
type Resource struct {
	// URI is an RFC 6570 template if Template is set.
	URI         string `json:"uri"`
	Template    bool   `json:"template,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	MIMEType    string `json:"mimeType,omitempty"`
}

// Library is a [Session] that offers resources.
type Library interface {
	// Resources lists the resources and templates; none if the server has no such capability.
	Resources(ctx context.Context) ([]Resource, error)
	// ReadResource returns a resource's contents as parts of type [ResourcePart].
	ReadResource(ctx context.Context, uri string) (Result, error)
}
