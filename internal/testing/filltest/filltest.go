// Package filltest builds values with every field set, for tests that a copy or a conversion drops none.
package filltest

import (
	"fmt"
	"reflect"
	"time"
)

// New returns a T in which every field has a distinct, non-zero value. Its strings are not valid UTF-8.
func New[T any]() (value T) {
	fillValue(reflect.ValueOf(&value).Elem(), new(0))
	return value
}

func fillValue(v reflect.Value, counter *int) {
	*counter++
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint("\xff", *counter))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*counter))
	case reflect.Uint8:
		v.SetUint(uint64(*counter))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillValue(v.Elem(), counter)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillValue(v.Index(0), counter)
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"\xff": fmt.Sprint("\xff", *counter)}))
	case reflect.Struct:
		if t, ok := reflect.TypeAssert[*time.Time](v.Addr()); ok {
			*t = time.Unix(1, int64(*counter))
			return
		}
		for _, field := range v.Fields() {
			fillValue(field, counter)
		}
	default:
		panic("filltest: unsupported type " + v.Type().String())
	}
}
