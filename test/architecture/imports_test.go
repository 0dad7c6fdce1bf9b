// Package architecture_test enforces the import rules of docs/development.md.
package architecture_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

const modulePrefix = "github.com/mcpblock/mcpblock/"

// layers lists the package trees from lowest to highest. A package may import its own tree and any lower layer.
var layers = [][]string{
	{"internal/cache", "internal/gctuner", "internal/processenv", "internal/secretscan", "host/editor"},
	{"schema"},
	{"node", "internal/textfile"},
	{"plugin"},
	{"host"},
	{"host/internal/capacity", "host/internal/apperror", "host/internal/concurrency", "host/internal/database"},
	{"host/internal/access", "host/internal/model"},
	{"host/internal/vault", "host/internal/history", "host/internal/workflow"},
	{"host/internal/settings", "host/internal/configimport"},
	{"host/internal/notify", "host/internal/gateway/registry"},
	{"host/internal/gateway/health", "host/internal/gateway/servermigration"},
	{"host/internal/gateway/policy"},
	{"host/internal/gateway/metatool"},
	{"host/internal/gateway"},
	{"host/internal/approval"},
	{"host/internal/toolcall"},
	{"host/internal/engine/durable", "host/internal/engine/lease", "host/internal/engine/runstore"},
	{"host/internal/nodetype"},
	{"host/internal/engine"},
	{"host/internal/trigger"},
	{"host/internal/app", "host/internal/telemetry"},
	{"host/internal/mcpserver"},
	{"host/internal/httpapi"},
	{"host/internal/cli"},
	{"host/cmd"},
}

// restrictedImports maps an import path prefix to the only package trees that may import it.
var restrictedImports = map[string][]string{
	"node/mcptool":                          {"node/mcptool", "plugin/cmd"},
	"github.com/hashicorp/go-retryablehttp": {"node/mcptool/internal/transport"},
	"github.com/santhosh-tekuri/jsonschema": {"schema/internal/validator"},
	"github.com/dlclark/regexp2":            {"schema/internal/validator"},
	"github.com/landlock-lsm":               {"node/mcptool/internal/sandbox"},
	"github.com/dbos-inc":                   {"host/internal/engine/durable"},
	"github.com/jackc":                      {"host/internal/database"},
	"modernc.org/sqlite":                    {"host/internal/database"},
	"github.com/openai":                     {"host/internal/model/openai"},
	"github.com/anthropics":                 {"host/internal/model/anthropic"},
	"github.com/modelcontextprotocol":       {"node/mcptool", "host/internal/mcpserver", "host/internal/vault/oauth"},
	"github.com/danielgtaylor/huma/v2":      {"host/internal/httpapi"},
	"github.com/spf13/cobra":                {"host/internal/cli"},
}

func isInTree(pkg, tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") }

// findLayer returns the longest tree in layers that contains pkg, and the index of its layer.
// The index is -1 if there is none. Each package tree in host/internal needs an entry of its own.
func findLayer(pkg string) (tree string, index int) {
	index = -1
	for i, layer := range layers {
		for _, candidate := range layer {
			if isInTree(pkg, candidate) && len(candidate) > len(tree) && (candidate != "host" || pkg == "host") {
				tree, index = candidate, i
			}
		}
	}
	return tree, index
}

// listImports returns the imports of each package that is neither an example nor test support, without modulePrefix.
func listImports(t *testing.T) map[string][]string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	cmd.Dir, cmd.Stderr = testbin.Root(), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), modulePrefix, "")) {
		fields := strings.Fields(line)
		pkg := fields[0]
		if !isInTree(pkg, "examples") && !isInTree(pkg, "test") && !isInTree(pkg, "internal/testing") &&
			!strings.HasSuffix(pkg, "test") && !strings.Contains(pkg, "/node_modules/") {
			imports[pkg] = fields[1:]
		}
	}
	if !slices.Contains(imports["host"], "node") {
		t.Fatalf("go list reported the imports %q for package host, expected node among them", imports["host"])
	}
	return imports
}

func TestImports_FollowLayers(t *testing.T) {
	for pkg, imports := range listImports(t) {
		tree, index := findLayer(pkg)
		if index < 0 {
			t.Errorf("%s is in no layer; add it to layers", pkg)
			continue
		}
		for _, imported := range imports {
			if importedTree, importedIndex := findLayer(imported); importedIndex >= index && importedTree != tree {
				t.Errorf("%s (layer %d) imports %s (layer %d), expected a lower layer", pkg, index, imported, importedIndex)
			}
			if isInTree(imported, "internal/testing") {
				t.Errorf("%s imports %s, which is for tests only", pkg, imported)
			}
		}
	}
}

func TestImports_RestrictLibrariesToTheirPackages(t *testing.T) {
	for pkg, imports := range listImports(t) {
		for prefix, allowedTrees := range restrictedImports {
			importsPrefix := slices.ContainsFunc(imports, func(imported string) bool { return isInTree(imported, prefix) })
			if importsPrefix && !slices.ContainsFunc(allowedTrees, func(tree string) bool { return isInTree(pkg, tree) }) {
				t.Errorf("%s imports %s, which only %q may import", pkg, prefix, allowedTrees)
			}
		}
	}
}

func TestDevelopmentPage_NamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testbin.Root(), "docs", "development.md"))
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range listImports(t) {
		if name := path.Base(pkg); !strings.Contains(string(page), "`"+name+"`") && !strings.Contains(string(page), "/"+name+"`") {
			t.Errorf("docs/development.md does not name the package %s", pkg)
		}
	}
}
