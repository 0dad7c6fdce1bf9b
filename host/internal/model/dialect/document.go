package dialect

import (
	"encoding/json/jsontext"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// document finds the parts of a schema that references name.
type document struct {
	root     gjson.Result
	parts    map[string]gjson.Result // by "#/pointer", "#anchor" and $id
	outlines map[string]*shape
}

// resolveRef returns what ref names, or nothing, which allows any value.
func (d *document) resolveRef(ref string) gjson.Result {
	if d.parts == nil {
		d.parts, d.outlines = map[string]gjson.Result{}, map[string]*shape{}
		d.indexDefinitions(d.root, "")
	}
	if id := d.parts["#/$id"].Str; id != "" && strings.HasPrefix(ref, id+"#") {
		ref = ref[len(id):]
	}
	if unescaped, err := url.PathUnescape(ref); err == nil {
		ref = unescaped
	}
	return d.parts[ref]
}

func (d *document) indexDefinitions(value gjson.Result, at jsontext.Pointer) {
	if len(at) > 1024 { // no reference is that long, and each part below would repeat it
		return
	}
	d.parts["#"+string(at)] = value
	if value.Type != gjson.JSON {
		return
	}
	for key, part := range value.ForEach {
		switch {
		case part.Type == gjson.JSON:
			d.indexDefinitions(part, at.AppendToken(key.String()))
		case key.Str == "$anchor", key.Str == "$dynamicAnchor":
			d.parts["#"+part.Str] = value
		case key.Str == "$id" && part.Str != "" && !strings.HasPrefix(part.Str, "#/"):
			d.parts[part.Str], d.parts["#"+string(at)+"/$id"] = value, part
		}
	}
}

func (d *document) getOutline(ref string) *shape {
	target := d.resolveRef(ref)
	if d.outlines[ref] == nil {
		d.outlines[ref] = buildOutline(target)
	}
	return d.outlines[ref]
}
