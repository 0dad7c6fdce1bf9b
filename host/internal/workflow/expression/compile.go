package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxExpressionBytes = 8 << 10
	// maxOperations bounds compiling, whose time grows with the square of the nesting.
	maxOperations = 500
)

// expression is a compiled program and the variables that it references.
type expression struct {
	program    *vm.Program
	readsInput bool
	nodeIDs    []string
}

// variables is the environment of a program.
type variables struct {
	Input any    `expr:"input"`
	Nodes any    `expr:"nodes"`
	Scope *scope `expr:"$scope"`
}

var getProgramCache = sync.OnceValue(func() *lru.Cache[string, *expression] {
	cache, _ := lru.New[string, *expression](4096) // fails only for a size below 1
	return cache
})

func compileExpression(source string) (*expression, error) {
	if e, ok := getProgramCache().Get(source); ok {
		return e, nil
	}
	e, err := analyzeSource(source)
	if err == nil {
		options := []expr.Option{expr.Env(variables{}), expr.Patch(&patcher{members: map[ast.Node]memberAccess{}})}
		for name, f := range functions {
			options = append(options, expr.Function(name, func(args ...any) (any, error) { return f(args[0].(*scope), args[1:]) }))
		}
		e.program, err = expr.Compile(source, options...)
	}
	if err != nil {
		return nil, wrapWithSource(source, simplifyError(err))
	}
	getProgramCache().Add(strings.Clone(source), e)
	return e, nil
}

// simplifyError removes the library's multi-line source excerpt from err.
func simplifyError(err error) error {
	if e, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(strings.ReplaceAll(e.Message, "json.Number", "a number exceeding 64 bits"))
	}
	return err
}

type visitor func(ast.Node)

func (v visitor) Visit(n *ast.Node) { v(*n) }

// analyzeSource collects the variables that source references, and rejects non-deterministic constructs.
func analyzeSource(source string) (*expression, error) {
	switch {
	case source == "":
		return nil, errors.New("the expression is empty")
	case len(source) > maxExpressionBytes:
		return nil, fmt.Errorf("an expression must be at most %d KiB", maxExpressionBytes>>10)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &expression{}
	var names, declared []string
	operations := 0
	ast.Walk(&tree.Node, visitor(func(n ast.Node) {
		switch n.(type) {
		case *ast.MemberNode, *ast.UnaryNode, *ast.BinaryNode, *ast.BuiltinNode, *ast.ConditionalNode, *ast.SliceNode, *ast.ArrayNode, *ast.MapNode:
			if operations++; operations > maxOperations {
				err = fmt.Errorf("an expression must have at most %d operations; split it over several nodes", maxOperations)
			}
		}
		switch n := n.(type) {
		case *ast.IdentifierNode:
			names = append(names, n.Value)
		case *ast.VariableDeclaratorNode:
			declared = append(declared, n.Name)
		case *ast.MemberNode:
			owner, isName := n.Node.(*ast.IdentifierNode)
			if id, isString := n.Property.(*ast.StringNode); isName && isString && owner.Value == "nodes" {
				e.nodeIDs = append(e.nodeIDs, id.Value)
				names = names[:len(names)-1]
			}
		case *ast.CallNode:
			err = fmt.Errorf("%s is not a function; functions are called like upper(input.name)", n.Callee)
		case *ast.BuiltinNode:
			if slices.Contains([]string{"now", "date", "duration", "timezone"}, n.Name) {
				err = fmt.Errorf("%s() is not available, because a resumed run must get the same value; pass times in the input", n.Name)
			}
		}
	}))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		switch {
		case name == "input":
			e.readsInput = true
		case name == "nodes":
			// All of nodes would depend on which parallel branch finished first.
			return nil, errors.New(`name the node to read, as in nodes.assistant or nodes["Jira Cloud"]`)
		case name == "null":
			return nil, errors.New("write nil for null")
		case !slices.Contains(declared, name) || strings.HasPrefix(name, "$"):
			return nil, fmt.Errorf("unknown name %q; an expression reads input and nodes", name)
		}
	}
	return e, nil
}

// patcher rewrites operations to calls of [functions] where the library is too lenient: a missing key would be nil,
// integers would overflow, numbers would lose precision and objects would lose key order.
type patcher struct {
	members map[ast.Node]memberAccess
}

// memberAccess describes a call that replaces owner.key.
type memberAccess struct {
	path     string
	owner    ast.Node
	optional *ast.BoolNode
}

var numericBuiltins = []string{"abs", "ceil", "floor", "round", "log2", "float", "max", "min", "mean", "median", "sort", "sortBy", "take", "repeat", "type"}

func (p *patcher) Visit(target *ast.Node) {
	switch n := (*target).(type) {
	case *ast.MemberNode:
		owner := p.formatPath(n.Node)
		m := memberAccess{owner + "[…]", n.Node, &ast.BoolNode{}}
		switch key := n.Property.(type) {
		case *ast.StringNode:
			m.path = appendPathKey(owner, key.Value)
		case *ast.IntegerNode:
			m.path = appendPathKey(owner, key.Value)
		}
		ast.Patch(target, newCallNode("$member", n.Node, n.Property, &ast.StringNode{Value: owner}, m.optional))
		p.members[*target] = m
	case *ast.ChainNode:
		p.markOptional(n.Node)
		*target = n.Node
	case *ast.UnaryNode:
		n.Node = p.wrapNumeric(n.Node)
	case *ast.BinaryNode:
		p.patchOperator(target, n)
	case *ast.PredicateNode:
		n.Node = newCallNode("$charge", n.Node)
	case *ast.BuiltinNode:
		p.patchBuiltin(target, n)
	}
}

func (p *patcher) patchOperator(target *ast.Node, n *ast.BinaryNode) {
	_, leftNil := n.Left.(*ast.NilNode)
	_, rightNil := n.Right.(*ast.NilNode)
	switch {
	case n.Operator == "??":
		p.markOptional(n.Left)
	case leftNil || rightNil:
		p.markOptional(n.Left)
		p.markOptional(n.Right)
	default:
		n.Left, n.Right = p.wrapNumeric(n.Left), p.wrapNumeric(n.Right)
		if functions["$"+n.Operator] != nil {
			ast.Patch(target, newCallNode("$charge", newCallNode("$"+n.Operator, n.Left, n.Right)))
		}
	}
}

func (p *patcher) patchBuiltin(target *ast.Node, n *ast.BuiltinNode) {
	if n.Name == "sum" && len(n.Arguments) == 2 {
		n.Arguments = []ast.Node{&ast.BuiltinNode{Name: "map", Arguments: n.Arguments}}
	}
	if functions["$"+n.Name] != nil && len(n.Arguments) == 1 {
		ast.Patch(target, newCallNode("$"+n.Name, n.Arguments...))
		return
	}
	if slices.Contains(numericBuiltins, n.Name) {
		for i, argument := range n.Arguments {
			if predicate, ok := argument.(*ast.PredicateNode); ok {
				predicate.Node = p.wrapNumeric(predicate.Node)
			} else {
				n.Arguments[i] = p.wrapNumeric(argument)
			}
		}
	}
	ast.Patch(target, newCallNode("$charge", n))
}

// wrapNumeric skips literals, so that their types and patterns are checked at compile time.
func (p *patcher) wrapNumeric(n ast.Node) ast.Node {
	switch n.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return n
	}
	return newCallNode("$number", n)
}

// markOptional makes every segment of a path such as input.a.b optional.
func (p *patcher) markOptional(n ast.Node) {
	if coalesce, ok := n.(*ast.BinaryNode); ok && coalesce.Operator == "??" {
		n = coalesce.Right
	}
	for m, ok := p.members[n]; ok; m, ok = p.members[m.owner] {
		m.optional.Value = true
	}
}

func (p *patcher) formatPath(n ast.Node) string {
	switch n.(type) {
	case *ast.IdentifierNode, *ast.PointerNode:
		return n.String()
	}
	if m, ok := p.members[n]; ok {
		return m.path
	}
	return "(…)"
}

func newCallNode(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: name},
		Arguments: append([]ast.Node{&ast.IdentifierNode{Value: "$scope"}}, arguments...),
	}
}
