package cli

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/testbin"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

func TestActions_ListsEveryConstant(t *testing.T) {
	var declared []schema.Action
	ast.Inspect(parseGoFile(t, "schema/remedy.go"), func(n ast.Node) bool {
		if spec, ok := n.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Action" {
			declared = append(declared, schema.Action(check.Must(strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value))))
		}
		return true
	})
	check.Equal(t, "schema.Actions", fmt.Sprint(schema.Actions), fmt.Sprint(declared))
}

func TestActions_HaveWordingAndDocumentation(t *testing.T) {
	page := string(check.Must(os.ReadFile(filepath.Join(testbin.Root(), "docs/errors.md"))))
	for _, action := range schema.Actions {
		if formatRemedy(schema.NewRemedy(action)) == "" {
			t.Errorf("action %s has no entry in remedyFormatters", action)
		}
		if !strings.Contains(page, "| `"+string(action)+"` |") {
			t.Errorf("action %s has no row in docs/errors.md", action)
		}
	}
}

func TestFormatError_AppendsRemedies(t *testing.T) {
	storeCredential := func(params ...string) error {
		return schema.WithRemedy(errors.New("failed"), schema.NewRemedy(schema.StoreCredential, params...))
	}
	var diagnostics schema.Diagnostics
	diagnostics.ErrorfWithRemedy("env", schema.NewRemedy(schema.SelectEnvironment), "is not allowed")
	diagnostics.Errorf("name", "is required")
	for expected, err := range map[string]error{
		"failed":        errors.New("failed"),
		"from a plugin": schema.WithRemedy(errors.New("from a plugin"), schema.NewRemedy("unknown_action")),
		`desk: auth_failed: expired; sign in again with: mcpblock connection sign-in 'Bob'\''s desk'`: fmt.Errorf("desk: %w",
			node.Errorf(node.AuthFailed, "expired").WithRemedy(schema.NewRemedy(schema.SignIn, "connection", "Bob's desk"))),
		"desk: env: is not allowed; select it when starting the run, with --env\nname: is required": fmt.Errorf("desk: %w", diagnostics),
		"failed; store the secret with `mcpblock connection add NAME --type basic --origin https://example.com --user USER`, and set model.connection to NAME": storeCredential(
			"type", "basic", "origin", "https://example.com", "field", "model.connection"),
		"failed; store the secret with `mcpblock connection add NAME --type api-key --origin URL --query '$(id)token'`, and set connection to NAME": storeCredential(
			"type", "api-key", "origin", "", "query", "$(id)token"),
	} {
		check.Equal(t, "text", formatError(err), expected)
	}
}

// allowedCommands maps a command or flag to the directory tree whose strings may name it, because no reader of those
// strings has an interface that could word a remedy.
var allowedCommands = map[string]string{
	"mcpblock serve":                      "host/internal",           // only a terminal can start the host
	"--public-url":                        "host/internal/httpapi",   // a flag of serve
	"mcpblock approval show":              "host/internal/approval",  // a notice, which is read in a chat or an email
	"mcpblock token create USER --server": "host/internal/mcpserver", // the response to an MCP client that has no token
}

func TestStringLiterals_NameNoCommandOutsideCLI(t *testing.T) {
	root := (&cli{console: newConsole(strings.NewReader(""), io.Discard, io.Discard)}).newRootCommand()
	// A flag counts only after a space: at the start of a literal, it is an argument of another program.
	pattern := regexp.MustCompile(`(?:` + strings.Join(listCommandPaths(root), "|") + `)\b| --([a-z][a-z0-9-]*)`)
	skippedDirectories := []string{"host/internal/cli", "host/editor", "internal/testing", "test", "examples"}

	literalCount := 0
	check.NoError(t, fs.WalkDir(os.DirFS(testbin.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (slices.Contains(skippedDirectories, path) || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		for n := range ast.Preorder(parseGoFile(t, path)) {
			literal, ok := n.(*ast.BasicLit)
			if !ok || literal.Kind != token.STRING {
				continue
			}
			literalCount++
			for _, match := range pattern.FindAllStringSubmatch(removeAllowedCommands(path, literal.Value), -1) {
				if flag := match[1]; flag == "" || hasFlag(root, flag) {
					t.Errorf("%s: %s names %q; attach a schema.Remedy instead", path, literal.Value, strings.TrimSpace(match[0]))
				}
			}
		}
		return nil
	}))
	check.Equal(t, "literals were scanned", literalCount > 0, true)
}

func removeAllowedCommands(path, text string) string {
	for command, tree := range allowedCommands {
		if strings.HasPrefix(path, tree+"/") && strings.Contains(text, command) {
			text = regexp.MustCompile(command+`\b`).ReplaceAllString(text, "")
		}
	}
	return text
}

// listCommandPaths returns the path, such as "mcpblock server add", of each command that has no subcommands.
func listCommandPaths(command *cobra.Command) (paths []string) {
	if !command.HasSubCommands() {
		return []string{command.CommandPath()}
	}
	for _, child := range command.Commands() {
		paths = append(paths, listCommandPaths(child)...)
	}
	return paths
}

func hasFlag(command *cobra.Command, name string) bool {
	return command.Flag(name) != nil || slices.ContainsFunc(command.Commands(), func(child *cobra.Command) bool { return hasFlag(child, name) })
}

func parseGoFile(t *testing.T, path string) *ast.File {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testbin.Root(), path), nil, parser.SkipObjectResolution)
	check.NoError(t, err)
	return file
}
