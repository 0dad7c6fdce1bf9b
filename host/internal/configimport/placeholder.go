package configimport

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/schema"
)

// Placeholder is a value that the user must supply.
type Placeholder struct {
	// Name is its key for [Server.Fill]: k for ${input:k}, or for words such as
	// <YOUR_TOKEN> the header or variable that they stand in.
	Name string `json:"name"`
	// Where is the path of its first occurrence, such as "headers.X-Key", "args.2" or "url".
	Where       string `json:"where"`
	Description string `json:"description,omitempty"`
	// Secret is true if input for it must be masked.
	Secret bool `json:"secret"`
	// Default is used if no value is given.
	Default string `json:"default,omitempty"`
}

var placeholderPattern = compileLazily(strings.Join([]string{
	// Variables, each with its name in a group.
	`\$\{\{ *(?:\w+\.)?(\w+) *\}\}`,
	`\$\{(?:input:|env:|localEnv:|config:)?([^{}]+)\}`,
	`\{\{ *([\w.-]+) *\}\}`,
	`\{(?:env|file):([^{}]+)\}`,
	`\B\$([A-Z][A-Z0-9_]{2,})\b`,
	`^%([A-Za-z_]{3,})%`,
	// Natural-language placeholders.
	`<[A-Za-z][\w ./:'-]*>`,
	`[{\[](?i:your|insert|paste|enter)[\w -]*[}\]]`,
	`^(?i:(?:insert |paste |enter )?your [\w ]+)$`,
	`\b(?:[A-Za-z]+[_-])?(?i:your[_-][\w-]+)`,
	`\b\w[\w-]*[_-](?i:here)$`,
	`\b(?i:(?:replace|change)[_-]?me|replace[_-]with[\w-]*)\b`,
	`\b(?:[A-Za-z]+[_-])*(?:x{4,}|X{4,})[xX-]*$`,
	`(?:\b[A-Za-z]+[_-]|^)(?:\.\.\.|…|\*{3,})$`,
	`(?i:(?:[a-z]:)?(?:[/\\](?:absolute|full))?[/\\]path[/\\]to[/\\]).*`,
}, "|"))

// occurrence is one placeholder match in a string.
type occurrence struct {
	Placeholder
	text, prefix string // as they were written
}

// replacePlaceholders returns a copy of s with each placeholder replaced, always in the same order.
func (s Server) replacePlaceholders(replace func(occurrence) string) Server {
	words := map[string]bool{}
	replaceIn := func(fieldPath, key, text string) string {
		var out strings.Builder
		end := 0
		for _, match := range placeholderPattern().FindAllStringSubmatchIndex(text, maxItems) {
			at := occurrence{Placeholder{Where: fieldPath}, text[match[0]:match[1]], text[:match[0]]}
			for i := 2; i < len(match); i += 2 {
				if match[i] >= 0 {
					at.Name, at.Default, _ = strings.Cut(text[match[i]:match[i+1]], ":-")
				}
			}
			isArgument := strings.HasPrefix(fieldPath, "args.")
			if _, stored := s.Env[at.Name]; stored && isArgument && at.text == "${"+at.Name+"}" {
				continue
			}
			if at.Name == "" {
				// Identical placeholder text in two fields may refer to different values.
				at.Name = makeUniqueName(cmp.Or(key, strings.Trim(at.text, "<>[]{}")), func(name string) bool { return words[name] })
				words[at.Name] = true
			}
			at.Secret = strings.HasPrefix(fieldPath, "headers.") || secretscan.ContainsSecretName(at.Name+" "+key+" "+text[max(0, match[0]-40):match[1]])
			out.WriteString(text[end:match[0]] + replace(at))
			end = match[1]
		}
		return out.String() + text[end:]
	}
	pairs := func(fieldPath string, pairs map[string]string) map[string]string {
		pairs = maps.Clone(pairs)
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			pairs[key] = replaceIn(fieldPath+key, key, pairs[key])
		}
		return pairs
	}
	out := s
	out.URL, out.Headers = replaceIn("url", "", s.URL), pairs("headers.", s.Headers)
	out.Command, out.Args = replaceIn("command", "", s.Command), slices.Clone(s.Args)
	for i, arg := range s.Args {
		flag := ""
		if i > 0 && strings.HasPrefix(s.Args[i-1], "--") && secretscan.ContainsSecretName(s.Args[i-1]) && !strings.Contains(s.Args[i-1], "=") {
			flag = s.Args[i-1][2:]
		}
		out.Args[i] = replaceIn(fmt.Sprint("args.", i), flag, arg)
	}
	out.Env, out.Dir = pairs("env.", s.Env), replaceIn("dir", "", s.Dir)
	return out
}

// findPlaceholders takes descriptions from inputs, VS Code's list of prompts.
func (s *Server) findPlaceholders(inputs gjson.Result) {
	s.replacePlaceholders(func(at occurrence) string {
		if i := s.placeholderIndex(at.Name); i >= 0 {
			s.Placeholders[i].Secret = s.Placeholders[i].Secret || at.Secret
			return ""
		}
		for _, input := range inputs.ForEach {
			if at.text == "${input:"+input.Get("id").Str+"}" {
				at.Description, at.Default = sanitizeText(input.Get("description").Str), input.Get("default").String()
				at.Secret = at.Secret || input.Get("password").Bool()
			}
		}
		s.Placeholders = append(s.Placeholders, at.Placeholder)
		return ""
	})
}

func (s *Server) placeholderIndex(name string) int {
	return slices.IndexFunc(s.Placeholders, func(p Placeholder) bool { return p.Name == name })
}

var nonVariablePattern = compileLazily(`[^A-Z0-9]+`)

// Fill returns s with a value, by name, in place of each placeholder. A secret
// for an argument goes into Env, and the argument refers to it. The error is
// [schema.Diagnostics].
func (s Server) Fill(values map[string]string) (Server, error) {
	var diagnostics schema.Diagnostics
	var names []string
	for _, p := range s.Placeholders {
		if names = append(names, p.Name); strings.TrimSpace(cmp.Or(values[p.Name], p.Default)) == "" {
			diagnostics.Errorf(sanitizeText(p.Where), "needs a value for the placeholder %.80q", p.Name)
		}
	}
	for name := range values {
		if !slices.Contains(names, name) { // it is not quoted, as it may be a value given by mistake
			diagnostics.Errorf("", "a value was given for a name that is not a placeholder; the placeholders are %.80q", names)
			break
		}
	}
	if len(diagnostics) > 0 {
		return Server{}, diagnostics
	}
	secrets := map[string]string{}
	filled := s.replacePlaceholders(func(at occurrence) string {
		i := s.placeholderIndex(at.Name)
		if i < 0 {
			return at.text // it was filled before, with a value that looks like one
		}
		switch value := cmp.Or(values[at.Name], s.Placeholders[i].Default); {
		case s.Placeholders[i].Secret && strings.HasPrefix(at.Where, "args."):
			variable := makeUniqueName("ARG_"+strings.Trim(nonVariablePattern().ReplaceAllString(strings.ToUpper(at.Name), "_"), "_"), func(name string) bool {
				_, taken := s.Env[name]
				return taken || secrets[name] != "" && secrets[name] != value
			})
			secrets[variable] = value
			return "${" + variable + "}"
		case at.Where == "url" && strings.Contains(at.prefix, "?"):
			return url.QueryEscape(value)
		default:
			return value
		}
	})
	if len(secrets) > 0 {
		maps.Copy(secrets, filled.Env)
		filled.Env = secrets
	}
	filled.Placeholders = nil
	return filled, nil
}
