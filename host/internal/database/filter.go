package database

import (
	"strconv"
	"strings"
)

// Filter builds a WHERE clause from the conditions that apply. The zero value matches every row.
type Filter struct {
	conditions []string
	Args       []any
}

// And adds a condition, with a ? for each argument.
func (f *Filter) And(condition string, args ...any) {
	for _, arg := range args {
		f.Args = append(f.Args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.Args)), 1)
	}
	f.conditions = append(f.conditions, condition)
}

// Equal adds the condition that column is value, unless value is empty.
func (f *Filter) Equal(column, value string) {
	if value != "" {
		f.And(column+" = ?", value)
	}
}

// In adds the condition that column is one of values, which must not be empty.
func (f *Filter) In(column string, values []string) {
	placeholders := make([]string, len(values))
	for i, value := range values {
		f.Args = append(f.Args, value)
		placeholders[i] = "$" + strconv.Itoa(len(f.Args))
	}
	f.conditions = append(f.conditions, column+" IN ("+strings.Join(placeholders, ", ")+")")
}

// Where returns the clause, with a space on either side.
func (f *Filter) Where() string {
	if len(f.conditions) == 0 {
		return " "
	}
	return " WHERE " + strings.Join(f.conditions, " AND ") + " "
}
