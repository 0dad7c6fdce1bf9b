package validator

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The library retains every violation. These bound the memory used for many invalid values.
const (
	maxDetailedMismatches     = 10_000 // further mismatches share errMismatch
	defaultMaxInvalidElements = 100    // above it, an array or object is checked only up to its first invalid element
)

var errMismatch = errors.New("has the wrong type or value")

// instrumentSchema makes s consume a budget step for each value. It uses the format hook, which is unused
// because formats are only annotations. The type, const and enum checks, which the library runs before that
// hook, move into it so that all work is counted.
func (m *validationBudget) instrumentSchema(s *jsonschema.Schema) {
	m.replaceElementKeywords(s)
	var precheck *jsonschema.Schema
	var acceptedTypes []string // the types that pass precheck for any value
	if s.Types != nil && s.Const == nil && s.Enum == nil {
		acceptedTypes = s.Types.ToStrings()
	}
	if s.Types != nil || s.Const != nil || s.Enum != nil {
		precheck = &jsonschema.Schema{DraftVersion: s.DraftVersion, Types: s.Types, Const: s.Const, Enum: s.Enum}
		s.Types, s.Const, s.Enum = nil, nil, nil
	}
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		m.consumeStep()
		if precheck == nil || matchesTypeFast(acceptedTypes, value) {
			return nil
		}
		err := precheck.Validate(value)
		if err != nil {
			if m.mismatchCount++; m.mismatchCount > maxDetailedMismatches {
				return errMismatch
			}
		}
		return err
	}}
}

// matchesTypeFast lets most values skip the library's type check, which parses each integer as a rational.
func matchesTypeFast(types []string, value any) bool {
	switch value := value.(type) {
	case string:
		return slices.Contains(types, "string")
	case json.Number:
		return slices.Contains(types, "number") || slices.Contains(types, "integer") && !strings.ContainsAny(string(value), ".eE")
	case map[string]any:
		return slices.Contains(types, "object")
	}
	return false
}

// replaceElementKeywords replaces the keywords that apply one schema to any number of elements. The library
// validates every element, even after the array or object has failed.
func (m *validationBudget) replaceElementKeywords(s *jsonschema.Schema) {
	r := elementValidator{budget: m, declared: s.Properties}
	if elementSchema, ok := s.Items.(*jsonschema.Schema); ok {
		r.items, s.Items, s.AdditionalItems = elementSchema, nil, nil
	} else {
		r.items, r.startIndex, s.Items2020 = s.Items2020, len(s.PrefixItems), nil
	}
	if elementSchema, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && len(s.PatternProperties) == 0 {
		r.members, s.AdditionalProperties = elementSchema, nil
	}
	if r.items != nil || r.members != nil {
		s.Extensions = append(s.Extensions, r)
	}
}

// elementValidator validates array items from startIndex, and object members that are not declared.
type elementValidator struct {
	budget         *validationBudget
	items, members *jsonschema.Schema
	startIndex     int
	declared       map[string]*jsonschema.Schema
}

func (r elementValidator) Validate(ctx *jsonschema.ValidatorContext, value any) {
	validateElement := func(elementSchema *jsonschema.Schema, value any, key string) bool {
		err := ctx.Validate(elementSchema, value, []string{key})
		if err != nil {
			ctx.AddErr(err)
			r.budget.invalidElementBudget--
		}
		return err != nil && r.budget.invalidElementBudget < 0
	}
	if list, ok := value.([]any); ok && r.items != nil {
		for i := r.startIndex; i < len(list); i++ {
			if validateElement(r.items, list[i], strconv.Itoa(i)) {
				return
			}
		}
	}
	if object, ok := value.(map[string]any); ok && r.members != nil {
		for name, member := range object {
			if r.declared[name] == nil && validateElement(r.members, member, name) {
				return
			}
		}
	}
}
