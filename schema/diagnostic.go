package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Diagnostic is one error or warning in a document.
type Diagnostic struct {
	// Path identifies the field, with dots between keys and array indexes: "headers.X-Site", "tools.2". It is
	// empty for the document root.
	Path    string `json:"path"`
	Message string `json:"message"`
	// Warning marks a diagnostic that does not make the document invalid.
	Warning bool    `json:"warning,omitempty"`
	Remedy  *Remedy `json:"remedy,omitempty"`
	// UnknownKey marks an error about a key that is not a field.
	UnknownKey bool `json:"-"`

	// File and Line are set by the caller that read the document from a file.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String formats d as "file:line: path: message", omitting empty components.
func (d Diagnostic) String() string {
	location := d.File
	if d.Line > 0 {
		location = fmt.Sprintf("%s:%d", d.File, d.Line)
		if d.File == "" {
			location = fmt.Sprint("line ", d.Line)
		}
	}
	subschemas := []string{location, d.Path, d.Message}
	if d.Warning {
		subschemas = slices.Insert(subschemas, 1, "warning")
	}
	return strings.Join(slices.DeleteFunc(subschemas, func(s string) bool { return s == "" }), ": ")
}

// Diagnostics lists every diagnostic for a document, so that all can be fixed at once.
type Diagnostics []Diagnostic

// Errorf adds an error at path.
func (ds *Diagnostics) Errorf(path, format string, args ...any) {
	*ds = append(*ds, Diagnostic{Path: path, Message: fmt.Sprintf(format, args...)})
}

// ErrorfWithRemedy adds an error at path, with a remedy that may be nil.
func (ds *Diagnostics) ErrorfWithRemedy(path string, remedy *Remedy, format string, args ...any) {
	*ds = append(*ds, Diagnostic{Path: path, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}

// Warnf adds a warning at path.
func (ds *Diagnostics) Warnf(path, format string, args ...any) {
	*ds = append(*ds, Diagnostic{Path: path, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Under returns a copy whose paths start with path.
func (ds Diagnostics) Under(path string) Diagnostics {
	prefixed := slices.Clone(ds)
	for i, d := range prefixed {
		prefixed[i].Path = strings.Trim(path+"."+d.Path, ".")
	}
	return prefixed
}

// Err returns ds as an error, or nil if it contains only warnings.
func (ds Diagnostics) Err() error {
	if slices.ContainsFunc(ds, func(d Diagnostic) bool { return !d.Warning }) {
		return ds
	}
	return nil
}

// ErrorRemedy returns the first remedy in ds, or nil.
func (ds Diagnostics) ErrorRemedy() *Remedy {
	for _, d := range ds {
		if d.Remedy != nil {
			return d.Remedy
		}
	}
	return nil
}

// Error returns the diagnostics, one per line.
func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}
