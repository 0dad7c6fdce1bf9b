// Package strictjson reads untrusted JSON within limits on depth and number size, and rejects duplicate keys.
package strictjson

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// Limits on JSON from a model, a server or a file.
const (
	maxDepth = 128 // nesting depth of objects and arrays
	// maxDigits bounds the length of a number and the size of its exponent.
	// Numbers are compared exactly, at a cost that grows with both.
	maxDigits = 400
)

// IsUnset reports whether text is blank or null.
func IsUnset(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || string(text) == "null"
}

// IsObject reports whether text starts with an object. It does not check the syntax.
func IsObject(text []byte) bool { return jsontext.Value(text).Kind() == '{' }

// SyntaxError is an error in JSON text.
type SyntaxError struct {
	Pointer jsontext.Pointer
	Reason  string
}

func (e *SyntaxError) Error() string {
	if e.Pointer == "" {
		return e.Reason
	}
	return textformat.Truncate(string(e.Pointer)) + ": " + e.Reason
}

// jsonReader reads one JSON value within the limits.
type jsonReader struct {
	dec  jsontext.Decoder
	text bytes.Buffer
}

var (
	readerPool = sync.Pool{New: func() any { return new(jsonReader) }}
	// AllowInvalidUTF8 is an option of [Scan]. Servers truncate strings mid-character; that alone must not
	// invalidate a schema or a result.
	AllowInvalidUTF8 = jsontext.AllowInvalidUTF8(true)
)

func readJSON(text []byte, options []jsontext.Options, consume func(*jsonReader) error) error {
	r := readerPool.Get().(*jsonReader)
	defer readerPool.Put(r)
	r.text = *bytes.NewBuffer(text)
	r.dec.Reset(&r.text, options...)
	if err := consume(r); err != nil {
		return err
	}
	if len(bytes.Trim(text[r.dec.InputOffset():], " \t\r\n")) > 0 {
		return &SyntaxError{Reason: "not valid JSON: trailing data after the value"}
	}
	return nil
}

// Scan checks text and counts the values in it that could be schemas.
func Scan(text []byte, options ...jsontext.Options) (schemas int, err error) {
	err = readJSON(text, options, func(r *jsonReader) error {
		for {
			token, err := r.readToken()
			if kind := token.Kind(); kind == '{' || kind == 't' || kind == 'f' {
				schemas++
			}
			if err != nil || r.dec.StackDepth() == 0 {
				return err
			}
		}
	})
	return schemas, err
}

// Decode validates text and returns its value, with numbers at full precision.
func Decode(text []byte) (value any, err error) {
	err = readJSON(text, []jsontext.Options{AllowInvalidUTF8}, func(r *jsonReader) error {
		value, err = r.readValue()
		return err
	})
	return value, err
}

func (r *jsonReader) readValue() (any, error) {
	token, err := r.readToken()
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		items := []any{}
		for r.dec.PeekKind() != ']' {
			item, err := r.readValue()
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = r.readToken()
		return items, err
	case '{':
		members := map[string]any{}
		for {
			name, err := r.readToken()
			if err != nil || name.Kind() == '}' {
				return members, err
			}
			key := name.String()
			if members[key], err = r.readValue(); err != nil {
				return nil, err
			}
		}
	}
	return nil, err
}

func (r *jsonReader) readToken() (jsontext.Token, error) {
	token, err := r.dec.ReadToken()
	switch {
	case err != nil:
		return jsontext.Token{}, toSyntaxError(err)
	case r.dec.StackDepth() > maxDepth:
		return jsontext.Token{}, &SyntaxError{Reason: fmt.Sprintf("nested more than %d levels deep", maxDepth)}
	case token.Kind() == '0' && isNumberOutOfRange(token.String()):
		return jsontext.Token{}, &SyntaxError{r.dec.StackPointer(), fmt.Sprintf("the number is out of range: its length and its exponent are limited to %d", maxDigits)}
	}
	return token, nil
}

func toSyntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok, errors.Is(err, io.ErrUnexpectedEOF):
		return &SyntaxError{Reason: "not valid JSON: unexpected end of input"}
	case errors.Is(err, jsontext.ErrDuplicateName):
		return &SyntaxError{syntax.JSONPointer, "the key appears twice"}
	default:
		return &SyntaxError{Reason: fmt.Sprintf("not valid JSON: %v, at byte %d", syntax.Err, syntax.ByteOffset)}
	}
}

func isNumberOutOfRange(number string) bool {
	if len(number) > maxDigits {
		return true
	}
	e := strings.IndexAny(number, "eE")
	if e < 0 {
		return false
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err != nil || exponent > maxDigits || exponent < -maxDigits
}

// IsBlank reports whether value is null, missing, or a string, array or object that holds only whitespace.
func IsBlank(value gjson.Result) bool {
	switch value.Type {
	case gjson.String:
		return strings.TrimSpace(value.Str) == ""
	case gjson.JSON:
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	default:
		return value.Type == gjson.Null
	}
}
