package validator

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// These limit the size of an error message, since it is sent to a model.
const (
	maxViolations   = 20
	maxAlternatives = 5
	maxEnumValues   = 30   // of an enum
	maxVisits       = 2000 // of the library's tree of errors
)

// schemaViolation is one failed constraint of a schema.
type schemaViolation struct {
	pointer jsontext.Pointer
	rule    string
	// expectedTypes and actualType are set for a type mismatch.
	expectedTypes []string
	actualType    string
	// isConstMismatch is set if a const or enum keyword failed.
	isConstMismatch bool
}

func (f schemaViolation) String() string {
	return cmp.Or(textformat.Truncate(string(f.pointer)), "/") + ": " + f.rule
}

// formatViolations formats each violation as "pointer: rule", in a stable order.
func formatViolations(e *jsonschema.ValidationError) []string {
	x := violationCollector{remainingVisits: maxVisits}
	lines := textformat.MapToStrings(x.collectViolations(e), schemaViolation.String)
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if len(lines) > maxViolations || x.remainingVisits < 0 {
		lines = append(lines[:min(len(lines), maxViolations)], "and more")
	}
	return lines
}

type violationCollector struct{ remainingVisits int }

func (x *violationCollector) collectViolations(e *jsonschema.ValidationError) (violations []schemaViolation) {
	if x.remainingVisits--; x.remainingVisits < 0 {
		return nil
	}
	var pointer jsontext.Pointer
	for _, token := range e.InstanceLocation {
		pointer = pointer.AppendToken(token)
	}
	reportMembers := func(names []string, rule string) []schemaViolation {
		for _, name := range slices.Sorted(slices.Values(names))[:min(len(names), maxViolations+1)] {
			violations = append(violations, schemaViolation{pointer: pointer.AppendToken(name), rule: rule})
		}
		return violations
	}

	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			violations = append(violations, x.collectViolations(cause)...)
		}
		return violations
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) == 0 {
			return []schemaViolation{{pointer: pointer, rule: "matches more than one alternative, and must match exactly one"}}
		}
		return x.collectBranchViolations(pointer, e.Causes)
	case *kind.Format:
		if wrapped, ok := errors.AsType[*jsonschema.ValidationError](k.Err); ok { // by validationBudget.instrumentSchema
			violations = x.collectViolations(wrapped)
			for i := range violations {
				violations[i].pointer = pointer
			}
			return violations
		}
		if errors.Is(k.Err, errMismatch) {
			return []schemaViolation{{pointer: pointer, rule: errMismatch.Error()}}
		}
		return []schemaViolation{{pointer: pointer, rule: fmt.Sprintf("is not a valid %s: %s", k.Want, textformat.Truncate(k.Err.Error()))}}
	case *kind.Type:
		return []schemaViolation{newTypeViolation(pointer, k.Want, k.Got)}
	case *kind.Const:
		return []schemaViolation{{pointer: pointer, rule: "must be " + textformat.Truncate(textformat.MarshalJSON(k.Want)), isConstMismatch: true}}
	case *kind.Enum:
		return []schemaViolation{{pointer: pointer, rule: describeEnum(k), isConstMismatch: true}}
	case *kind.Required:
		return reportMembers(k.Missing, "is required")
	case *kind.Dependency:
		return reportMembers(k.Missing, fmt.Sprintf("is required when %q is given", textformat.Truncate(k.Prop)))
	case *kind.DependentRequired:
		return reportMembers(k.Missing, fmt.Sprintf("is required when %q is given", textformat.Truncate(k.Prop)))
	case *kind.AdditionalProperties:
		return reportMembers(k.Properties, "is not a known property; remove it")
	case *kind.PropertyNames:
		// The library later mutates this error's location, so only the name is reliable.
		return []schemaViolation{{rule: fmt.Sprintf("the property name %q is not allowed", textformat.Truncate(k.Property))}}
	}
	return []schemaViolation{{pointer: pointer, rule: describeRule(e.ErrorKind)}}
}

// collectBranchViolations reports a value that matches no branch of an anyOf or oneOf. Branches for another
// type or discriminator value are excluded as unintended.
func (x *violationCollector) collectBranchViolations(pointer jsontext.Pointer, branches []*jsonschema.ValidationError) []schemaViolation {
	var sameType [][]schemaViolation
	var other schemaViolation
	for _, branch := range branches {
		if violations := x.collectViolations(branch); len(violations) == 1 && violations[0].pointer == pointer && violations[0].expectedTypes != nil {
			other.expectedTypes, other.actualType = append(other.expectedTypes, violations[0].expectedTypes...), violations[0].actualType
		} else if len(violations) > 0 {
			sameType = append(sameType, violations)
		}
	}
	if len(sameType) == 0 && other.expectedTypes != nil {
		return []schemaViolation{newTypeViolation(pointer, other.expectedTypes, other.actualType)}
	}
	candidates := slices.DeleteFunc(slices.Clone(sameType), func(violations []schemaViolation) bool {
		return slices.ContainsFunc(violations, func(f schemaViolation) bool {
			return f.isConstMismatch && f.pointer != pointer && f.pointer.Parent() == pointer
		})
	})
	if len(candidates) == 0 {
		candidates = sameType
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	choices := textformat.MapToStrings(candidates[:min(len(candidates), maxAlternatives)], func(violations []schemaViolation) string {
		return "(" + textformat.Truncate(strings.Join(slices.Sorted(slices.Values(textformat.MapToStrings(violations, schemaViolation.String))), ", ")) + ")"
	})
	if len(candidates) > maxAlternatives {
		choices = append(choices, fmt.Sprint(len(candidates)-maxAlternatives, " more"))
	}
	return []schemaViolation{{pointer: pointer, rule: strings.TrimSpace("must match one of its alternatives " + textformat.JoinWithOr(choices))}}
}

func newTypeViolation(pointer jsontext.Pointer, expected []string, actual string) schemaViolation {
	expected = slices.Compact(slices.Sorted(slices.Values(expected)))
	return schemaViolation{pointer: pointer, expectedTypes: expected, actualType: actual, rule: fmt.Sprintf("must be of type %s, not %s", textformat.JoinWithOr(expected), actual)}
}

func describeEnum(k *kind.Enum) string {
	if len(k.Want) == 0 {
		return "is not allowed"
	}
	values := textformat.MapToStrings(k.Want[:min(len(k.Want), maxEnumValues)], func(v any) string { return textformat.Truncate(textformat.MarshalJSON(v)) })
	if len(k.Want) > maxEnumValues {
		values = append(values, fmt.Sprintf("one of %d more", len(k.Want)-maxEnumValues))
	}
	return "must be " + textformat.JoinWithOr(values)
}

func describeRule(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Minimum:
		return "must be at least " + formatDecimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + formatDecimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + formatDecimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + formatDecimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + formatDecimal(k.Want)
	case *kind.MinLength:
		return describeCountBound("at least", k.Want, "character", k.Got)
	case *kind.MaxLength:
		return describeCountBound("at most", k.Want, "character", k.Got)
	case *kind.MinItems:
		return describeCountBound("at least", k.Want, "item", k.Got)
	case *kind.MaxItems:
		return describeCountBound("at most", k.Want, "item", k.Got)
	case *kind.MinProperties:
		return describeCountBound("at least", k.Want, "key", k.Got)
	case *kind.MaxProperties:
		return describeCountBound("at most", k.Want, "key", k.Got)
	case *kind.Contains:
		return describeCountBound("at least", 1, "matching item", 0)
	case *kind.MinContains:
		return describeCountBound("at least", k.Want, "matching item", len(k.Got))
	case *kind.MaxContains:
		return describeCountBound("at most", k.Want, "matching item", len(k.Got))
	case *kind.AdditionalItems:
		return fmt.Sprintf("has too many items; drop the last %d", k.Count)
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item, but items %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.Pattern:
		return "must match the pattern " + textformat.Truncate(k.Want)
	case *kind.Not:
		return `must not match the "not" schema`
	}
	return "is not allowed"
}

func describeCountBound(bound string, expected int, unit string, actual int) string {
	if expected != 1 {
		unit += "s"
	}
	return "must have " + bound + " " + strconv.Itoa(expected) + " " + unit + ", not " + strconv.Itoa(actual)
}

func formatDecimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return textformat.Truncate(n.FloatString(digits))
}
