package httpapi

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// fieldSeparator separates the field path from the message in a decodeJSON error, of which huma keeps only the string.
const fieldSeparator = "\x00"

// encodeJSON writes v on one line, with raw JSON unchanged and nil slices and maps as empty values.
func encodeJSON(w io.Writer, v any) error {
	text, err := jsonv2.Marshal(v, json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false),
		jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false))
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// decodeJSON unmarshals body directly into target, so that raw JSON keeps its number precision and key order. An
// unknown, duplicate or missing key is an error, which never includes a value.
func decodeJSON(body []byte, target any) error {
	body = trimBOM(body)
	err := jsonv2.Unmarshal(body, target, jsonv2.RejectUnknownMembers(true))
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return newFieldError(syntaxErr.JSONPointer, "is a duplicate key")
		}
		return newFieldError("", fmt.Sprintf("the body is not valid JSON, at byte %d", syntaxErr.ByteOffset))
	}
	if semanticErr, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		switch {
		case errors.Is(err, jsonv2.ErrUnknownName):
			return newFieldError(semanticErr.JSONPointer, "is not a known field")
		case semanticErr.JSONPointer == "":
			return newFieldError("", "the body must be a JSON object")
		}
		return newFieldError(semanticErr.JSONPointer, "must be "+describeType(semanticErr.GoType))
	}
	for _, key := range getRequiredKeys(reflect.TypeOf(target).Elem()) {
		if gjson.GetBytes(body, key).Type == gjson.Null {
			return newFieldError(jsontext.Pointer("/"+key), "is required")
		}
	}
	return err
}

// trimBOM removes a leading UTF-8 byte order mark.
func trimBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

func newFieldError(pointer jsontext.Pointer, message string) error {
	return errors.New(strings.Join(slices.Collect(pointer.Tokens()), ".") + fieldSeparator + message)
}

// getRequiredKeys returns the JSON keys of struct type t that are required in the OpenAPI document.
func getRequiredKeys(t reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		if key, options, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" && options == "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func describeType(t reflect.Type) string {
	if t == reflect.TypeFor[time.Time]() {
		return "a timestamp such as 2030-01-31T12:00:00Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "an integer"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	}
	return "an object"
}
