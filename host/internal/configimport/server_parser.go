package configimport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema"
)

// keyRole classifies a key of a server's object.
type keyRole int

const (
	roleUnknown keyRole = iota
	roleURL
	roleTransport
	roleHeaders
	roleCommand
	roleArgs
	roleEnv
	roleDirectory
	roleDisabled
	roleEnabled
	roleInclude
	roleExclude
	roleNested      // holds more of the same keys
	roleAutoApprove // skips another client's prompts
	roleOAuth
	roleEnvFile
	roleMetadata
)

// keyRoles maps the keys of all supported clients, in [normalizeKey] form, to their roles.
var keyRoles = map[string]keyRole{
	"url": roleURL, "serverurl": roleURL, "httpurl": roleURL, "baseurl": roleURL, "uri": roleURL,
	"type": roleTransport, "transport": roleTransport, "transporttype": roleTransport,
	"headers": roleHeaders, "httpheaders": roleHeaders,
	"command": roleCommand, "cmd": roleCommand, "args": roleArgs,
	"env": roleEnv, "environment": roleEnv, "envfile": roleEnvFile,
	"cwd": roleDirectory, "workingdirectory": roleDirectory,
	"disabled": roleDisabled, "enabled": roleEnabled, "isactive": roleEnabled,
	"includetools": roleInclude, "enabledtools": roleInclude, "allowedtools": roleInclude, "tools": roleInclude,
	"excludetools": roleExclude, "disabledtools": roleExclude, "blockedtools": roleExclude, "deniedtools": roleExclude,
	"requestinit": roleNested, "requestoptions": roleNested,
	"autoapprove": roleAutoApprove, "alwaysallow": roleAutoApprove, "trust": roleAutoApprove,
	"oauth": roleOAuth, "auth": roleOAuth,
	"name": roleMetadata, "description": roleMetadata, "source": roleMetadata, "icon": roleMetadata, "version": roleMetadata, "gallery": roleMetadata,
}

var (
	restrictionKeyPattern = compileLazily(`tool|allow|deny|denied|block|exclu|inclu|only|sandbox|permi|approv|confirm|disabl|restrict|whitelist|blacklist|filter`)
	// "C:\temp" is valid JSON, with a tab in it.
	unescapedPathPattern = compileLazily(`(^|[^A-Za-z])[A-Za-z]:(\\[^\n]*)?[\t\n\r\f\x08]`)
)

// serverParser is the state of parsing one server's keys.
type serverParser struct {
	*document
	Server
	kind string // the transport, as it was written
}

func (d *document) parseServer(e entry) Server {
	r := serverParser{document: d, Name: strings.TrimSpace(e.key)}
	before := len(d.diagnostics)
	r.parseKeys(e.value, r.Name, 0)
	if len(d.diagnostics) == before {
		r.finalize(e.value)
	}
	if r.Name == "" {
		r.Name = r.inferName()
		r.addNote("the snippet gives no name, so it is called %.80q", r.Name)
	}
	return r.Server
}

func (s *Server) addNote(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (r *serverParser) parseKeys(object gjson.Result, at string, depth int) {
	for _, e := range r.readEntries(object, at) {
		path, role := strings.TrimPrefix(at+"."+e.key, "."), keyRoles[normalizeKey(e.key)]
		switch {
		case e.value.Type == gjson.Null:
		case depth == 0 && e.value.IsObject() && (role == roleNested || role == roleTransport || role == roleCommand):
			r.parseKeys(e.value, path, 1)
		case depth == 1 && e.key == "path":
			r.parseKey(roleCommand, e, path)
		default:
			r.parseKey(role, e, path)
		}
	}
}

func (r *serverParser) parseKey(role keyRole, e entry, path string) {
	setOnce := func(field *string, value string) {
		if value = strings.TrimSpace(value); *field != "" && value != "" && *field != value {
			r.addError(e.value, path, "contradicts another key of this server; keep one of them")
		} else if value != "" {
			*field = value
		}
	}
	switch role {
	case roleURL:
		setOnce(&r.URL, r.readScalar(e.value, path))
		if normalizeKey(e.key) == "httpurl" {
			setOnce(&r.kind, "http")
		}
	case roleTransport:
		setOnce(&r.kind, strings.TrimPrefix(normalizeKey(r.readScalar(e.value, path)), "streamable"))
	case roleHeaders:
		r.Headers = r.readStringMap(r.Headers, e.value, path)
	case roleEnv:
		r.Env = r.readStringMap(r.Env, e.value, path)
	case roleCommand:
		if !e.value.IsArray() {
			setOnce(&r.Command, r.readScalar(e.value, path))
		} else if words := r.readList(e.value, path); len(words) > 0 {
			setOnce(&r.Command, words[0])
			r.Args = slices.Insert(r.Args, 0, words[1:]...)
		}
	case roleArgs:
		r.Args = append(r.Args, r.readList(e.value, path)...)
	case roleDirectory:
		setOnce(&r.Dir, r.readScalar(e.value, path))
	case roleDisabled, roleEnabled:
		value := strings.ToLower(r.readScalar(e.value, path))
		if value != "true" && value != "false" {
			r.addError(e.value, path, "must be true or false")
		}
		r.Disabled = r.Disabled || (value == "true") == (role == roleDisabled)
	case roleInclude:
		r.applyInclude(&r.Server, e.value, path)
	case roleExclude:
		r.applyExclude(&r.Server, e.value, path)
	case roleMetadata:
	default:
		r.skipKey(role, e, path)
	}
}

func (r *serverParser) skipKey(role keyRole, e entry, path string) {
	hint := schema.DidYouMean(e.key, []string{"command", "args", "headers", "disabled", "enabled", "includeTools", "excludeTools"})
	switch empty := strings.Join(strings.Fields(e.value.Raw), ""); {
	case empty == "[]" && !restrictionKeyPattern().MatchString(normalizeKey(e.key)), empty == "{}", role == roleAutoApprove && (empty == "[]" || empty == "false"):
	case role == roleAutoApprove:
		r.addNote("%s was left out: a block's approval param and the environment decide who is asked", e.key)
	case role == roleOAuth:
		r.addNote("%s was left out: give the server an OAuth connection and sign in", e.key)
	case role == roleEnvFile:
		r.addNote("%s was not read: add its variables to the server", e.key)
	case hint != "":
		r.addError(e.value, path, "unknown key%s", hint)
	case restrictionKeyPattern().MatchString(normalizeKey(e.key)):
		r.addError(e.value, path, "this looks like a restriction that cannot be kept; remove it, or write it as includeTools or excludeTools")
	default:
		r.addNote("%.80q was left out: the setting is not supported", e.key)
	}
}

func (r *serverParser) readStringMap(pairs map[string]string, object gjson.Result, path string) map[string]string {
	for _, e := range r.readEntries(object, path) {
		if pairs == nil {
			pairs = map[string]string{}
		}
		if e.value.Type != gjson.Null {
			pairs[e.key] = r.readScalar(e.value, path+"."+e.key)
		}
	}
	return pairs
}

// finalize validates that the parsed keys describe exactly one local or remote server.
func (r *serverParser) finalize(object gjson.Result) {
	local := r.kind == "stdio" || r.kind == "local"
	remote := r.kind == "http" || r.kind == "sse" || r.kind == "remote"
	switch {
	case r.kind != "" && !local && !remote:
		r.addError(object, r.Name, "the transport %.20q is not supported; use stdio, http or sse", r.kind)
	case r.Command != "" && r.URL != "":
		r.addError(object, r.Name, "has both a command and a url; keep one of them")
	case r.Command != "" && !remote:
		r.finalizeLocal(object)
	case r.URL != "" && !local:
		r.finalizeRemote()
	case local:
		r.addError(object, r.Name, "needs a command, since its type is %s", r.kind)
	case remote:
		r.addError(object, r.Name, "needs a url, since its type is %s", r.kind)
	default:
		r.addError(object, r.Name, "needs a command or a url")
	}
}

func (r *serverParser) finalizeLocal(object gjson.Result) {
	texts := slices.Concat([]string{r.Command, r.Dir}, r.Args, slices.Collect(maps.Values(r.Env)))
	if slices.ContainsFunc(texts, unescapedPathPattern().MatchString) {
		r.addError(object, r.Name, `a Windows path has single backslashes, which JSON reads as tabs or line ends; write each one twice, as in "C:\\Work"`)
	}
	// A path may hold spaces, but a program that is looked up by name does not.
	if words := strings.Fields(r.Command); len(words) > 1 && !strings.ContainsAny(words[0], `/\<$%`) {
		if strings.ContainsAny(r.Command, "\"'|&;<>`") || strings.Contains(words[0], "=") {
			r.addError(object, r.Name, "the command uses shell syntax, but is run without a shell; give the program as command and each argument in args")
		}
		r.Command, r.Args = words[0], slices.Insert(r.Args, 0, words[1:]...)
		r.addNote("the command was split at its spaces, since no shell is used")
	}
	if len(r.Headers) > 0 {
		r.addNote("headers were left out: a local server gets none")
	}
	r.Headers = nil
}

func (r *serverParser) finalizeRemote() {
	path, _, _ := strings.Cut(r.URL, "?")
	if r.kind == "remote" {
		r.kind = ""
	}
	if r.kind == "" && strings.HasSuffix(strings.TrimRight(path, "/"), "/sse") {
		r.kind = "sse"
	}
	r.Transport = cmp.Or(r.kind, "http")
	if len(r.Env)+len(r.Args) > 0 || r.Dir != "" {
		r.addNote("variables, arguments and the working directory were left out: a remote server gets none")
	}
	r.Env, r.Args, r.Dir = nil, nil, ""
}
