package providers_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// readDeprecatedModels returns the values of the constants of typeName that an SDK's source file marks as deprecated.
func readDeprecatedModels(t *testing.T, module, file, typeName string) (names []string) {
	directory, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(strings.TrimSpace(string(directory)), file), nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for n := range ast.Preorder(source) {
		if spec, ok := n.(*ast.ValueSpec); ok && strings.Contains(spec.Doc.Text(), "Deprecated:") {
			if declared, ok := spec.Type.(*ast.Ident); ok && strings.HasSuffix(declared.Name, typeName) {
				name, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		t.Fatalf("%s of %s marks no model as deprecated; its layout may have changed", file, module)
	}
	return names
}

var modelName = regexp.MustCompile(`\w+(?:[.-]\w+)*`)

func TestUserFacingText_NamesNoDeprecatedModel(t *testing.T) {
	t.Parallel()
	deprecated := slices.Concat(
		readDeprecatedModels(t, "github.com/openai/openai-go/v4", "shared/shared.go", "Model"),
		readDeprecatedModels(t, "github.com/anthropics/anthropic-sdk-go/v2", "message.go", "Model"))
	// This file selects request keys by the prefixes of model names.
	const exemptFile = "host/internal/model/openai/openai.go"
	checkedCount := 0
	err := fs.WalkDir(os.DirFS(testbin.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "dist", "testdata", "test"}, entry.Name())) {
			return fs.SkipDir
		}
		if !slices.Contains([]string{".md", ".yaml", ".json", ".sh", ".go", ".ts", ".tsx"}, filepath.Ext(path)) || strings.HasSuffix(path, "_test.go") || path == exemptFile {
			return nil
		}
		text, err := os.ReadFile(filepath.Join(testbin.Root(), path))
		for _, name := range modelName.FindAllString(string(text), -1) {
			if slices.Contains(deprecated, name) {
				t.Errorf("%s names the deprecated model %q", path, name)
			}
		}
		checkedCount++
		return err
	})
	if err != nil || checkedCount == 0 {
		t.Fatalf("checked %d files: %v", checkedCount, err)
	}
}
