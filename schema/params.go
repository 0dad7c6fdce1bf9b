package schema

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/schema/internal/textformat"
)

// Decode checks params as [Fields.Check] does and unmarshals them into target, which points to a struct tagged
// with the fields' keys. Defaults are applied, and a list becomes its trimmed, non-blank lines. Decodable
// fields are stored even when there are errors, so that the caller can add its own diagnostics.
func (fs Fields) Decode(params json.RawMessage, target any) Diagnostics {
	normalized, ds := fs.checkAndNormalize(params)
	if err := json.Unmarshal(normalized, target); err != nil && ds.Err() == nil {
		ds.Errorf("", "%v", err)
	}
	return ds
}

// applyDefaults returns params without unknown keys, with defaults for unset fields, and with lists and
// integers in canonical form.
func (fs Fields) applyDefaults(params gjson.Result) json.RawMessage {
	input := params.Map()
	var members []string
	for _, f := range fs {
		if value := f.applyDefaults(input[f.Key]); value != "" {
			members = append(members, formatMember(f.Key, value))
		}
	}
	return formatObject(members)
}

func (f Field) applyDefaults(value gjson.Result) string {
	if value.Type == gjson.Null {
		value = gjson.ParseBytes(f.Default)
	}
	switch {
	case f.Kind == Object && value.IsObject():
		return string(f.Fields.applyDefaults(value))
	case f.Kind == Object && !value.Exists():
		if defaults := string(f.Fields.applyDefaults(value)); defaults != "{}" {
			return defaults
		}
	case (f.Kind == List || f.Kind == Tools) && (value.IsArray() || value.Type == gjson.String):
		return normalizeList(value)
	case f.Kind == Integer && value.Type == gjson.Number && value.Num == math.Trunc(value.Num) && math.Abs(value.Num) <= maxInteger:
		return strconv.FormatInt(int64(value.Num), 10)
	case f.Kind == URL && value.Type == gjson.String:
		return textformat.MarshalJSON(strings.TrimSpace(value.Str))
	}
	return value.Raw
}

func normalizeList(list gjson.Result) string {
	var items []string
	for _, item := range list.Array() {
		if item.Type != gjson.String {
			items = append(items, item.Raw)
			continue
		}
		for line := range strings.FieldsFuncSeq(item.Str, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" {
				items = append(items, textformat.MarshalJSON(line))
			}
		}
	}
	return "[" + strings.Join(items, ",") + "]"
}

// findUnmetCondition returns the first condition that hides f, given the normalized params.
func (f Field) findUnmetCondition(normalized map[string]gjson.Result) (Condition, bool) {
	for _, c := range f.ShowIf {
		if !slices.Contains(c.In, normalized[c.Key].String()) {
			return c, true
		}
	}
	return Condition{}, false
}

func jsonToString(value json.RawMessage) string { return gjson.ParseBytes(value).String() }
