package wire

import "github.com/tidwall/gjson"

// Object is a JSON object that is assembled from the fragments of a stream. It
// keeps the order of its keys. The zero value is empty.
type Object struct {
	keys   []string
	values map[string][]byte
}

// Set replaces the value of key with JSON text.
func (o *Object) Set(key, value string) { o.storeValue(key, []byte(value)) }

func (o *Object) storeValue(key string, value []byte) {
	if o.values == nil {
		o.values = map[string][]byte{}
	}
	if _, exists := o.values[key]; !exists {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// Get returns the value of key.
func (o *Object) Get(key string) gjson.Result { return gjson.ParseBytes(o.values[key]) }

// Extend appends a string fragment to the string at key, or the items of an
// array to the array at key. It joins the escaped text, so a surrogate pair may
// span two fragments. A value of another type is replaced, and null is ignored.
func (o *Object) Extend(key string, fragment gjson.Result) {
	current := o.values[key]
	switch {
	case fragment.Type == gjson.Null:
	case fragment.Type == gjson.String && len(current) > 0 && current[0] == '"':
		o.storeValue(key, append(current[:len(current)-1], fragment.Raw[1:]...))
	case fragment.IsArray() && len(current) > 0 && current[0] == '[':
		current = current[:len(current)-1]
		for _, item := range fragment.ForEach {
			current = append(AppendSeparator(current), item.Raw...)
		}
		o.storeValue(key, append(current, ']'))
	case fragment.IsArray():
		o.Set(key, "[]")
		o.Extend(key, fragment)
	default:
		o.Set(key, fragment.Raw)
	}
}

// Merge sets each member of source that is not null.
func (o *Object) Merge(source gjson.Result) {
	for key, value := range source.ForEach {
		if key.Type == gjson.String && value.Type != gjson.Null {
			o.Set(key.Str, value.Raw)
		}
	}
}

// Encode returns the object as JSON.
func (o *Object) Encode() string {
	out := []byte{'{'}
	for i, key := range o.keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(AppendString(out, key), ':'), o.values[key]...)
	}
	return string(append(out, '}'))
}

// EncodeArray returns items as a JSON array.
func EncodeArray[T interface{ Encode() string }](items []T) string {
	out := []byte{'['}
	for _, item := range items {
		out = append(AppendSeparator(out), item.Encode()...)
	}
	return string(append(out, ']'))
}
