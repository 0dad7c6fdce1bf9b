package database

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"time"
)

// Column is a Go value that is both a query argument and a scan destination.
type Column interface {
	driver.Valuer
	sql.Scanner
}

// Time maps *t to a BIGINT of Unix microseconds, with 0 for the zero time.
func Time(t *time.Time) Column { return timeColumn{t} }

// TimeValue is [Time] for an argument.
func TimeValue(t time.Time) Column { return timeColumn{&t} }

type timeColumn struct{ t *time.Time }

func (c timeColumn) Value() (driver.Value, error) {
	if c.t.IsZero() {
		return int64(0), nil
	}
	return c.t.UnixMicro(), nil
}

func (c timeColumn) Scan(src any) error {
	var micros sql.NullInt64
	err := micros.Scan(src)
	*c.t = time.Time{}
	if micros.Int64 != 0 {
		*c.t = time.UnixMicro(micros.Int64).UTC()
	}
	return err
}

// JSON maps v to a TEXT column. v must be a pointer when it is a scan destination.
func JSON(v any) Column { return jsonColumn{v} }

type jsonColumn struct{ v any }

func (c jsonColumn) Value() (driver.Value, error) {
	data, err := Encode(c.v)
	return string(data), err
}

func (c jsonColumn) Scan(src any) error {
	var data sql.Null[[]byte]
	if err := data.Scan(src); err != nil || len(data.V) == 0 {
		return err
	}
	return Decode(data.V, c.v)
}

// Raw JSON passes through as it was written, so that what is read back is what was stored.
var jsonOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// Encode returns v as the JSON that is stored for it.
func Encode(v any) (json.RawMessage, error) { return jsonv2.Marshal(v, jsonOptions) }

// Decode reverses [Encode].
func Decode(data []byte, v any) error { return jsonv2.Unmarshal(data, v, jsonOptions) }
