package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// Markdown returns the reference table of the params.
func (fs Fields) Markdown() string {
	return "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + fs.formatRows("")
}

func (fs Fields) formatRows(prefix string) string {
	code := func(text string) string { return "`" + text + "`" }
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	var table strings.Builder
	for _, f := range fs {
		defaultCell, description := "", f.Help
		if text := jsonToString(f.Default); text != "" {
			defaultCell = code(text)
		} else if f.Required {
			defaultCell = "required"
		}
		if len(f.ShowIf) > 0 {
			description = strings.TrimSpace(description + f.describeConditions(" Applies when ", code) + ".")
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", code(prefix+f.Key), cell(f.describeType(code)), cell(defaultCell), cell(description))
		table.WriteString(f.Fields.formatRows(prefix + f.Key + "."))
	}
	return table.String()
}

// describeType describes the values that f accepts, as a phrase to follow "must be".
func (f Field) describeType(quote func(string) string) string {
	options := textformat.JoinWithOr(textformat.MapToStrings(f.optionValues(), quote))
	switch f.Kind {
	case URL:
		return "a URL that starts with http:// or https://"
	case Number:
		return "a number" + f.describeBounds()
	case Integer:
		return "an integer" + f.describeBounds()
	case Boolean:
		return "true or false"
	case Choice:
		return options
	case List:
		if options != "" {
			return "a list of " + options
		}
		return "a list, or a string with one item per line"
	case Tools:
		return "a list of tool names, or a string with one name per line"
	case Pairs:
		return "an object with string values"
	case Object:
		return "an object"
	case JSON:
		return "any JSON value"
	case Connection:
		return "the name of a connection"
	case Server:
		return "the name of a registered server"
	default:
		return "a string"
	}
}

func (f Field) describeBounds() string {
	var bounds []string
	add := func(words string, bound *float64) {
		if bound != nil {
			bounds = append(bounds, words+strconv.FormatFloat(*bound, 'f', -1, 64))
		}
	}
	add(" above ", f.Above)
	add(" of at least ", f.Min)
	if len(bounds) == 0 {
		add(" of at most ", f.Max)
	} else {
		add(" and at most ", f.Max)
	}
	return strings.Join(bounds, "")
}

// describeConditions returns prefix followed by f.ShowIf, or "" if f has no conditions.
func (f Field) describeConditions(prefix string, quote func(string) string) string {
	if len(f.ShowIf) == 0 {
		return ""
	}
	return prefix + strings.Join(textformat.MapToStrings(f.ShowIf, func(c Condition) string {
		values := textformat.MapToStrings(c.In, quote)
		if i := slices.Index(c.In, ""); i >= 0 {
			values[i] = "not set"
		}
		return c.Key + " is " + textformat.JoinWithOr(values)
	}), " and ")
}
