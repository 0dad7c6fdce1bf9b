package schema

import "errors"

// Remedy is the action that resolves an error. A message says what happened; each user interface words the remedy
// itself, and ignores an action that it does not know.
type Remedy struct {
	Action Action `json:"action"`
	// Params never contain a secret, but may contain untrusted text.
	Params map[string]string `json:"params,omitempty"`
}

// Action identifies a [Remedy]. It is persisted, so its values never change.
type Action string

// The actions, each with its params.
const (
	StoreCredential   Action = "store_credential"   // type, origin, field; for an API key, header or query
	CheckCredential   Action = "check_credential"   // none
	AddConnection     Action = "add_connection"     // connection
	EditConnection    Action = "edit_connection"    // connection
	SignIn            Action = "sign_in"            // connection
	NameHeaders       Action = "name_headers"       // none
	EditServer        Action = "edit_server"        // server
	UseAPIKey         Action = "use_api_key"        // header
	ReviewTools       Action = "review_tools"       // server
	MarkRead          Action = "mark_read"          // server, if it is registered
	ImportServer      Action = "import_server"      // none
	RegisterServer    Action = "register_server"    // none
	ImportN8N         Action = "import_n8n"         // none
	StartFromExample  Action = "start_from_example" // none
	AddWorkflow       Action = "add_workflow"       // none
	SelectEnvironment Action = "select_environment" // none
	ShowRun           Action = "show_run"           // run
	AddUser           Action = "add_user"           // none
	ListTokens        Action = "list_tokens"        // none
)

// Actions lists every action.
var Actions = []Action{
	StoreCredential, CheckCredential, AddConnection, EditConnection, SignIn, NameHeaders, EditServer, UseAPIKey, ReviewTools, MarkRead,
	ImportServer, RegisterServer, ImportN8N, StartFromExample, AddWorkflow, SelectEnvironment, ShowRun, AddUser, ListTokens,
}

// NewRemedy returns a remedy whose params are alternating keys and values. An empty value is omitted.
func NewRemedy(action Action, params ...string) *Remedy {
	r := &Remedy{Action: action}
	for i := 0; i < len(params); i += 2 {
		if params[i+1] == "" {
			continue
		}
		if r.Params == nil {
			r.Params = map[string]string{}
		}
		r.Params[params[i]] = params[i+1]
	}
	return r
}

// RemedyError is an error that may have a remedy.
type RemedyError interface {
	error
	// ErrorRemedy returns the remedy, or nil.
	ErrorRemedy() *Remedy
}

// RemedyOf returns the remedy of the first [RemedyError] in err's chain, or nil.
func RemedyOf(err error) *Remedy {
	if e, ok := errors.AsType[RemedyError](err); ok {
		return e.ErrorRemedy()
	}
	return nil
}

// WithRemedy wraps err, which must not be nil, in an error that has the same text and remedy.
func WithRemedy(err error, remedy *Remedy) error { return &wrappedError{err, remedy} }

type wrappedError struct {
	error
	remedy *Remedy
}

func (e *wrappedError) Unwrap() error        { return e.error }
func (e *wrappedError) ErrorRemedy() *Remedy { return e.remedy }
