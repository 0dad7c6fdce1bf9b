package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/parser/utils"
	"github.com/expr-lang/expr/vm"
	"github.com/expr-lang/expr/vm/runtime"
)

// Resource limits for one node's expressions.
const (
	maxCost  = 128 << 20 // bytes of strings built, plus stepCost for each step of a loop
	stepCost = 32
	maxItems = 4 << 20 // in the lists that one expression builds
	maxDepth = 1000
)

var errCostLimit = errors.New("the expression exceeds the evaluation cost limit, or its value is too large")

// scope holds the data of one [Evaluate], decoded when first read.
type scope struct {
	rawInput json.RawMessage
	outputs  map[string]json.RawMessage
	input    any
	nodes    map[string]any
	// keyOrder holds the source key order of each decoded object, by map pointer.
	keyOrder map[any][]string
	cost     int
}

func newScope(input json.RawMessage, outputs map[string]json.RawMessage) *scope {
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	return &scope{rawInput: input, outputs: outputs, nodes: map[string]any{}, keyOrder: map[any][]string{}}
}

func (s *scope) evaluate(source string) (any, error) {
	e, err := compileExpression(source)
	if err != nil {
		return nil, err
	}
	if e.readsInput && s.input == nil {
		if s.input, err = s.decode(s.rawInput); err != nil {
			return nil, fmt.Errorf("the input: %w", err)
		}
	}
	for _, id := range e.nodeIDs {
		if output, ran := s.outputs[id]; ran && s.nodes[id] == nil {
			if s.nodes[id], err = s.decode(output); err != nil {
				return nil, fmt.Errorf("the output of %q: %w", id, err)
			}
		}
	}
	machine := vm.VM{MemoryBudget: maxItems}
	value, err := machine.Run(e.program, variables{s.input, s.nodes, s})
	if err != nil {
		return nil, wrapWithSource(source, simplifyError(err))
	}
	return value, nil
}

func (s *scope) addCost(cost int) error {
	if s.cost += cost; s.cost > maxCost {
		return errCostLimit
	}
	return nil
}

// functions are what the [patcher] calls. One named for a builtin or an operator overrides it.
var functions = map[string]func(s *scope, args []any) (any, error){
	"$member": func(_ *scope, args []any) (any, error) {
		return lookupMember(args[0], toNumeric(args[1]), args[2].(string), args[3].(bool))
	},
	"$number": func(_ *scope, args []any) (any, error) { return toNumeric(args[0]), nil },
	"$charge": func(s *scope, args []any) (any, error) { return s.chargeValue(args[0]) },
	"$+":      add,
	"$-":      newExactOperator(runtime.Subtract, (*big.Int).Sub),
	"$*":      newExactOperator(runtime.Multiply, (*big.Int).Mul),
	"$sum":    sumNumbers,
	"$int": func(_ *scope, args []any) (any, error) {
		value := toNumeric(args[0])
		if f, ok := value.(float64); ok && !(math.Abs(f) < math.MaxInt64) {
			return nil, fmt.Errorf("%v is out of range for int", f)
		}
		return builtin.Int(value), nil
	},
	"$string": func(s *scope, args []any) (any, error) { return s.stringify(args[0]) },
	"$toJSON": func(s *scope, args []any) (any, error) {
		raw, err := s.encode(nil, args[0], 0)
		return string(raw), err
	},
	"$fromJSON": func(s *scope, args []any) (any, error) {
		text, ok := args[0].(string)
		if !ok {
			return nil, fmt.Errorf("fromJSON expects a string, not %s", describeType(args[0]))
		}
		if err := s.addCost(len(text)); err != nil {
			return nil, err
		}
		return s.decode([]byte(text))
	},
	"$keys": func(s *scope, args []any) (any, error) {
		return s.mapEntries(args[0], func(key string, _ any) any { return key })
	},
	"$values": func(s *scope, args []any) (any, error) {
		return s.mapEntries(args[0], func(_ string, value any) any { return value })
	},
	"$toPairs": func(s *scope, args []any) (any, error) {
		return s.mapEntries(args[0], func(key string, value any) any { return []any{key, value} })
	},
}

// newExactOperator returns an operator whose integer results never overflow.
func newExactOperator(fallback func(a, b any) any, integerOp func(z, a, b *big.Int) *big.Int) func(*scope, []any) (any, error) {
	return func(_ *scope, args []any) (any, error) {
		a, aIsInt := args[0].(int)
		b, bIsInt := args[1].(int)
		if aIsInt && bIsInt {
			return parseNumber(integerOp(new(big.Int), big.NewInt(int64(a)), big.NewInt(int64(b))).String()), nil
		}
		return fallback(args[0], args[1]), nil
	}
}

var add = newExactOperator(runtime.Add, (*big.Int).Add)

func sumNumbers(s *scope, args []any) (total any, err error) {
	list := reflect.ValueOf(args[0])
	if list.Kind() != reflect.Slice {
		return nil, fmt.Errorf("sum expects a list, not %s", describeType(args[0]))
	}
	total = 0
	for _, item := range list.Seq2() {
		if total, err = add(s, []any{total, toNumeric(item.Interface())}); err != nil {
			return nil, err
		}
	}
	return total, s.addCost(stepCost * list.Len())
}

func lookupMember(owner, key any, ownerPath string, optional bool) (any, error) {
	if object, ok := owner.(map[string]any); ok {
		name, isString := key.(string)
		if !isString {
			name = fmt.Sprint(key)
		}
		if value, found := object[name]; found {
			return value, nil
		}
	} else if list := reflect.ValueOf(owner); list.Kind() == reflect.Slice {
		if i, ok := key.(int); ok && i >= -list.Len() && i < list.Len() {
			return list.Index((i + list.Len()) % list.Len()).Interface(), nil
		}
	}
	if optional {
		return nil, nil
	}
	reason := ""
	if _, isObject := owner.(map[string]any); !isObject {
		reason = fmt.Sprintf(" (%s is %s)", ownerPath, describeType(owner))
	} else if ownerPath == "nodes" {
		reason = " (that node was skipped)"
	}
	return nil, fmt.Errorf("%s is missing%s; supply it, or give a default with ??", appendPathKey(ownerPath, key), reason)
}

// appendPathKey returns the path owner extended by key.
func appendPathKey(owner string, key any) string {
	name, isString := key.(string)
	switch {
	case !isString:
		return fmt.Sprintf("%s[%v]", owner, key)
	case utils.IsValidIdentifier(name):
		return fmt.Sprintf("%s.%.80s", owner, name)
	}
	return fmt.Sprintf("%s[%.80q]", owner, name)
}

// toNumeric converts a json.Number, or each one in a list, for arithmetic. An integer that exceeds 64 bits is
// unchanged: it can be tested for equality, and is never rounded.
func toNumeric(value any) any {
	switch v := value.(type) {
	case json.Number:
		if f, err := strconv.ParseFloat(string(v), 64); err == nil && (v == "-0" || strings.ContainsAny(string(v), ".eE")) {
			return f
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			if list[i] = item; reflect.TypeOf(item) == reflect.TypeFor[json.Number]() {
				list[i] = toNumeric(item)
			}
		}
		return list
	}
	return value
}

// chargeValue counts value against maxCost, and converts a map built by the library to map[string]any.
func (s *scope) chargeValue(value any) (any, error) {
	cost := stepCost
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		cost += v.Len()
	case reflect.Map:
		if _, isStringMap := value.(map[string]any); isStringMap {
			break
		}
		object := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			name, err := s.stringify(key.Interface())
			if err != nil {
				return nil, err
			}
			object[name] = item.Interface()
		}
		if len(object) < v.Len() {
			return nil, errors.New("an object has duplicate keys after conversion to strings")
		}
		value = object
	}
	return value, s.addCost(cost)
}

func (s *scope) mapEntries(value any, item func(key string, value any) any) (any, error) {
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("expected an object, not %s", describeType(value))
	}
	list := make([]any, 0, len(object))
	for _, key := range s.orderedKeys(object) {
		list = append(list, item(key, object[key]))
	}
	return list, s.addCost(stepCost * len(list))
}

func describeType(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case map[string]any:
		return "an object"
	}
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		return fmt.Sprint("a list of length ", list.Len())
	}
	return "a number"
}
