package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/xeipuuv/gojsonschema"

	"github.com/mcpblock/mcpblock/internal/cache"
	"github.com/mcpblock/mcpblock/schema/internal/strictjson"
	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

var paramSchemas = cache.Cache[func() (*gojsonschema.Schema, error)]{Limit: 1 << 20}

// Check returns every diagnostic for params, in field order with unknown keys last. Empty params are treated as
// {}, and null as an unset field. A hidden field is not required, and setting one is a warning. No message
// quotes the value of a field that could hold a secret.
func (fs Fields) Check(params json.RawMessage) Diagnostics {
	_, ds := fs.checkAndNormalize(params)
	return ds
}

func (fs Fields) checkAndNormalize(params json.RawMessage) (normalized json.RawMessage, ds Diagnostics) {
	if strictjson.IsUnset(params) {
		params = json.RawMessage("{}")
	}
	_, err := strictjson.Scan(params)
	if syntaxErr, ok := errors.AsType[*strictjson.SyntaxError](err); ok {
		ds.Errorf(strings.Join(slices.Collect(syntaxErr.Pointer.Tokens()), "."), "%s", syntaxErr.Reason)
	} else if !strictjson.IsObject(params) {
		ds.Errorf("", "must be an object")
	}
	if ds != nil {
		return fs.applyDefaults(gjson.Result{}), ds
	}

	input := gjson.ParseBytes(params)
	normalized = fs.applyDefaults(input)
	invalidPaths, err := fs.findInvalidPaths(normalized)
	if err != nil {
		ds.Errorf("", "invalid field declarations: %v", err)
		return normalized, ds
	}
	return normalized, fs.diagnoseObject(input, gjson.ParseBytes(normalized), invalidPaths, gojsonschema.STRING_CONTEXT_ROOT)
}

// findInvalidPaths returns the paths at which the normalized params violate the fields' schema. Missing keys
// are left to diagnoseObject, which also treats a blank value as missing.
func (fs Fields) findInvalidPaths(normalized json.RawMessage) (map[string]bool, error) {
	text := fs.JSONSchema()
	compiled, err := paramSchemas.Get(text, func() func() (*gojsonschema.Schema, error) {
		return sync.OnceValues(func() (*gojsonschema.Schema, error) {
			loader := gojsonschema.NewSchemaLoader()
			loader.Draft, loader.AutoDetect = gojsonschema.Draft7, false
			return loader.Compile(gojsonschema.NewBytesLoader(text))
		})
	})()
	if err != nil {
		return nil, err
	}
	result, err := compiled.Validate(gojsonschema.NewBytesLoader(normalized))
	if err != nil {
		return nil, err
	}
	invalidPaths := map[string]bool{}
	for _, e := range result.Errors() {
		if !slices.Contains([]string{"required", "condition_then", "number_all_of"}, e.Type()) {
			invalidPaths[e.Context().String()] = true
		}
	}
	return invalidPaths, nil
}

// diagnoseObject returns the diagnostics for one object; path is its key in invalidPaths.
func (fs Fields) diagnoseObject(input, normalized gjson.Result, invalidPaths map[string]bool, path string) (ds Diagnostics) {
	inputValues, values := input.Map(), normalized.Map()
	for _, f := range fs {
		value, fieldPath := values[f.Key], path+"."+f.Key
		condition, hidden := f.findUnmetCondition(values)
		switch {
		case invalidPaths[fieldPath]:
			ds.Errorf(f.Key, "%s", f.describeInvalidValue(value))
		case f.Kind == Object && inputValues[f.Key].IsObject():
			ds = append(ds, f.Fields.diagnoseObject(inputValues[f.Key], value, invalidPaths, fieldPath).Under(f.Key)...)
		case f.Required && !hidden && (strictjson.IsBlank(value) || f.Kind == Object && f.Default == nil):
			ds.Errorf(f.Key, "is required%s", f.describeConditions(" when ", strconv.Quote))
		case f.Kind == URL && value.Str != "" && !isHTTPURL(value.Str):
			ds.Errorf(f.Key, "must be %s", f.describeType(strconv.Quote))
		case f.Kind == List, f.Kind == Tools, f.Kind == Pairs:
			ds = append(ds, f.diagnoseItems(value, invalidPaths, fieldPath)...)
		}
		if hidden && !strictjson.IsBlank(inputValues[f.Key]) && !invalidPaths[path+"."+condition.Key] {
			ds.Warnf(f.Key, "has no effect: it applies only%s", f.describeConditions(" when ", strconv.Quote))
		}
	}
	for key := range input.ForEach {
		if _, known := fs.findField(key.Str); !known {
			ds = append(ds, Diagnostic{Path: textformat.Truncate(key.Str), Message: "unknown key" + fs.suggestKey(key.Str), UnknownKey: true})
		}
	}
	return ds
}

func (f Field) diagnoseItems(value gjson.Result, invalidPaths map[string]bool, path string) (ds Diagnostics) {
	if !value.Exists() {
		return nil
	}
	for key, item := range value.ForEach {
		if !invalidPaths[path+"."+key.String()] {
			continue
		}
		itemField := Field{Kind: Text}
		if len(f.Options) > 0 {
			itemField = Field{Kind: Choice, Options: f.Options}
		}
		ds.Errorf(f.Key+"."+key.String(), "%s", itemField.describeInvalidValue(item))
	}
	return ds
}

func (f Field) describeInvalidValue(value gjson.Result) string {
	message := "must be " + f.describeType(strconv.Quote)
	numeric := f.Kind == Number || f.Kind == Integer
	switch {
	case f.Kind == Choice && value.Type == gjson.String:
		return fmt.Sprintf("%s, not %q%s", message, textformat.Truncate(value.Str), DidYouMean(value.Str, f.optionValues()))
	case f.Kind == Integer && f.Max == nil && value.Num > maxInteger:
		return "is too large"
	case numeric && value.Type == gjson.Number:
		return message + ", not " + value.Raw
	case numeric && gjson.Parse(value.Str).Type == gjson.Number && gjson.Valid(value.Str),
		f.Kind == Boolean && (value.Str == "true" || value.Str == "false"):
		return message + "; write it without quotes"
	case (f.Kind == Text || f.Kind == LongText) && (value.Type == gjson.Number || value.IsBool()):
		return message + "; put it in quotes"
	}
	return message
}

// suggestKey returns a hint for an unknown key. It also matches a prefix, such as "timeout" for
// "timeoutSeconds".
func (fs Fields) suggestKey(key string) string {
	keys := textformat.MapToStrings(fs, func(f Field) string { return f.Key })
	if hint := DidYouMean(key, keys); hint != "" {
		return hint
	}
	for _, known := range keys {
		if len(key) > 3 && strings.HasPrefix(strings.ToLower(known), strings.ToLower(key)) {
			return DidYouMean(known, keys)
		}
	}
	if len(keys) == 0 {
		return "; this object accepts no keys"
	}
	return "; use " + textformat.JoinWithOr(keys)
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
