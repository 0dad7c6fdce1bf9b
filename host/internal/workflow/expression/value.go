package expression

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// decode converts JSON to values that [scope.encode] serializes with the same digits and key order.
func (s *scope) decode(raw []byte) (any, error) {
	if !json.Valid(raw) {
		return nil, errors.New("the value is not valid JSON")
	}
	return s.convert(gjson.ParseBytes(raw), 0)
}

func (s *scope) convert(parsed gjson.Result, depth int) (value any, err error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the JSON is nested more than %d levels deep", maxDepth)
	case parsed.IsObject():
		object := map[string]any{}
		var keys []string
		for key, item := range parsed.ForEach {
			if _, seen := object[key.Str]; !seen {
				keys = append(keys, key.Str)
			}
			if object[key.Str], err = s.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		s.keyOrder[mapPointer(object)] = keys
		return object, nil
	case parsed.IsArray():
		list := []any{}
		for _, item := range parsed.ForEach {
			if value, err = s.convert(item, depth+1); err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	case parsed.Type == gjson.Number:
		return parseNumber(parsed.Raw), nil
	}
	return parsed.Value(), nil
}

// parseNumber returns an int if digits round-trips through one and can be negated, and otherwise a json.Number.
func parseNumber(digits string) any {
	if n, err := strconv.Atoi(digits); err == nil && digits != "-0" && n != math.MinInt {
		return n
	}
	return json.Number(digits)
}

func mapPointer(object map[string]any) any { return reflect.ValueOf(object).UnsafePointer() }

// orderedKeys returns the keys in source order, or sorted if an expression built the object.
func (s *scope) orderedKeys(object map[string]any) []string {
	if keys, ok := s.keyOrder[mapPointer(object)]; ok {
		return keys
	}
	return slices.Sorted(maps.Keys(object))
}

// stringify formats value for string interpolation.
func (s *scope) stringify(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, s.addCost(len(text))
	}
	raw, err := s.encode(nil, value, 0)
	return string(raw), err
}

func (s *scope) encode(out []byte, value any, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return nil, errCostLimit
	}
	start := len(out)
	switch v := value.(type) {
	case string:
		out, _ = jsontext.AppendQuote(out, v) // invalid UTF-8 is replaced
	case json.Number:
		out = append(out, v...)
	case map[string]any:
		out = append(out, '{')
		for i, key := range s.orderedKeys(v) {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = s.encode(out, key, depth); err != nil {
				return nil, err
			}
			if out, err = s.encode(append(out, ':'), v[key], depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), s.addCost(2 + 2*len(v))
	default:
		if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
			return s.encodeList(out, list, depth)
		}
		raw, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("%v cannot be encoded as JSON", value)
		}
		out = append(out, raw...)
	}
	return out, s.addCost(len(out) - start)
}

func (s *scope) encodeList(out []byte, list reflect.Value, depth int) (_ []byte, err error) {
	out = append(out, '[')
	for i := range list.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = s.encode(out, list.Index(i).Interface(), depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, ']'), s.addCost(2 + list.Len())
}
