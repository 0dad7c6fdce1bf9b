package validator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

const (
	// maxRepairPasses bounds the validations of one repair. Decoding a string
	// can reveal further errors inside it, which take another pass.
	maxRepairPasses    = 8
	maxRepairsPerPass  = maxDetailedMismatches
	maxReportedRepairs = 20
)

// edit is a correction of one value, as it is reported.
type edit string

const (
	decodeString edit = "decoded from a JSON string"
	removeNull   edit = "null removed"
)

// editPlan maps the location of each invalid value to its correction.
type editPlan map[jsontext.Pointer]edit

// RepairArguments returns text corrected to be valid against schema, and each change; or nil if there is no unique repair.
func RepairArguments(ctx context.Context, schema json.RawMessage, text []byte) (repaired json.RawMessage, changes []string) {
	ctx, cancel := context.WithTimeout(ctx, maxValidationTime)
	defer cancel()
	applied := editPlan{}
	var encoded string
	if json.Unmarshal(text, &encoded) == nil && strictjson.IsObject([]byte(encoded)) && jsontext.Value(text).IsValid() {
		text, applied[""] = []byte(encoded), decodeString
	}
	for range maxRepairPasses {
		arguments, err := ParseArguments(text)
		if err != nil {
			break
		}
		value, _ := strictjson.Decode(arguments) // Arguments has checked the syntax
		violations, err := findViolations(ctx, schema, value, len(arguments), maxRepairsPerPass)
		if violations == nil {
			if err != nil || len(applied) == 0 {
				break
			}
			return arguments, applied.describeEdits()
		}
		plan := editPlan{}
		if plan.addEdits(violations, value); len(plan) == 0 {
			break
		}
		text = plan.applyEdits(arguments)
		maps.Copy(applied, plan)
	}
	return nil, nil
}

// addEdits adds the edits that correct violation, and reports whether they correct all of it.
func (p editPlan) addEdits(violation *jsonschema.ValidationError, root any) (complete bool) {
	switch k := violation.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		complete = true
		for _, cause := range violation.Causes {
			complete = p.addEdits(cause, root) && complete
		}
		return complete
	case *kind.AnyOf, *kind.OneOf:
		var chosen editPlan
		for _, branch := range violation.Causes {
			candidate := editPlan{}
			if !candidate.addEdits(branch, root) {
				continue
			}
			if chosen != nil && !maps.Equal(chosen, candidate) {
				return false
			}
			chosen = candidate
		}
		maps.Copy(p, chosen)
		return chosen != nil
	case *kind.Format: // validationBudget.instrumentSchema reports type, const and enum under this keyword
		mismatch, ok := errors.AsType[*jsonschema.ValidationError](k.Err)
		return ok && len(mismatch.Causes) == 1 && p.addValueEdit(violation.InstanceLocation, mismatch.Causes[0].ErrorKind, root)
	}
	return false
}

// addValueEdit adds the edit for the value at location, whose type, const or enum does not match.
func (p editPlan) addValueEdit(location []string, mismatch jsonschema.ErrorKind, root any) bool {
	var pointer jsontext.Pointer
	value, isProperty := root, false
	for _, token := range location {
		pointer = pointer.AppendToken(token)
		var object map[string]any
		if object, isProperty = value.(map[string]any); isProperty {
			value = object[token]
		} else {
			index, _ := strconv.Atoi(token)
			value = value.([]any)[index]
		}
	}
	text, isString := value.(string)
	switch {
	case value == nil && isProperty:
		p[pointer] = removeNull // the next pass fails if the property is required
	case isString && acceptsDecoded(mismatch, text):
		p[pointer] = decodeString
	default:
		return false
	}
	return true
}

// acceptsDecoded reports whether text is the JSON of a non-string value that the failed keyword allows.
func acceptsDecoded(mismatch jsonschema.ErrorKind, text string) bool {
	decoded, err := strictjson.Decode([]byte(text))
	var typeNames []string
	switch decoded.(type) {
	case nil:
		typeNames = []string{"null"}
	case bool:
		typeNames = []string{"boolean"}
	case json.Number:
		typeNames = []string{"number", "integer"}
	case []any:
		typeNames = []string{"array"}
	case map[string]any:
		typeNames = []string{"object"}
	}
	if err != nil || typeNames == nil {
		return false
	}
	equalsDecoded := func(allowed any) bool { return textformat.MarshalJSON(allowed) == textformat.MarshalJSON(decoded) }
	switch k := mismatch.(type) {
	case *kind.Type:
		return slices.ContainsFunc(k.Want, func(name string) bool { return slices.Contains(typeNames, name) })
	case *kind.Const:
		return equalsDecoded(k.Want)
	case *kind.Enum:
		return slices.ContainsFunc(k.Want, equalsDecoded)
	}
	return false
}

// applyEdits returns valid JSON text with the edits made. Key order and the text of all other values are kept.
func (p editPlan) applyEdits(text []byte) []byte {
	return p.appendEdited(nil, jsontext.NewDecoder(bytes.NewBuffer(text)), "")
}

// appendEdited appends the next value of decoder, whose location is pointer.
func (p editPlan) appendEdited(out []byte, decoder *jsontext.Decoder, pointer jsontext.Pointer) []byte {
	if p[pointer] == decodeString {
		token, _ := decoder.ReadToken()
		return append(out, bytes.TrimSpace([]byte(token.String()))...)
	}
	opening := decoder.PeekKind()
	if opening != '{' && opening != '[' {
		scalar, _ := decoder.ReadValue()
		return append(out, scalar...)
	}
	_, _ = decoder.ReadToken()
	out = append(out, byte(opening))
	start := len(out)
	for index := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; index++ {
		key := strconv.Itoa(index)
		if opening == '{' {
			name, _ := decoder.ReadToken()
			key = name.String()
		}
		child := pointer.AppendToken(key)
		if p[child] == removeNull {
			_ = decoder.SkipValue()
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if opening == '{' {
			out, _ = jsontext.AppendQuote(out, key)
			out = append(out, ':')
		}
		out = p.appendEdited(out, decoder, child)
	}
	closing, _ := decoder.ReadToken()
	return append(out, byte(closing.Kind()))
}

func (p editPlan) describeEdits() []string {
	pointers := slices.Sorted(maps.Keys(p))
	var descriptions []string
	for _, pointer := range pointers[:min(len(pointers), maxReportedRepairs)] {
		descriptions = append(descriptions, cmp.Or(textformat.Truncate(string(pointer)), "/")+": "+string(p[pointer]))
	}
	if omitted := len(pointers) - len(descriptions); omitted > 0 {
		descriptions = append(descriptions, fmt.Sprintf("and %d more", omitted))
	}
	return descriptions
}
