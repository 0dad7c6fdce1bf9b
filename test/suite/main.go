// Suite runs the JSON Schema test suite through the validation that tool calls get.
//
//	go run ./test/suite DIRECTORY
//
// DIRECTORY holds draft7/ and draft2020-12/, as the tests/ directory of
// github.com/json-schema-org/JSON-Schema-Test-Suite does.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/mcpblock/mcpblock/schema"
)

// remoteHost is where the suite expects its remote documents to be served.
const remoteHost = "localhost:1234"

type draft struct {
	directory, uri string
	minPassed      int
}

var drafts = []draft{
	{"draft7", "http://json-schema.org/draft-07/schema#", 900},
	{"draft2020-12", "https://json-schema.org/draft/2020-12/schema", 1246},
}

type testGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

type resultCounts struct{ passed, failed, remote int }

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: suite DIRECTORY")
		os.Exit(2)
	}
	status := 0
	for _, d := range drafts {
		t, err := d.runTests(os.Args[1])
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		fmt.Printf("%s: %d passed (minimum %d), %d failed, %d need a remote document\n", d.directory, t.passed, d.minPassed, t.failed, t.remote)
		if t.failed > 0 || t.passed < d.minPassed {
			status = 1
		}
	}
	os.Exit(status)
}

func (d draft) runTests(root string) (t resultCounts, err error) {
	directory := filepath.Join(root, d.directory)
	files, err := os.ReadDir(directory)
	if err != nil {
		return t, err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(directory, file.Name()))
		if err != nil {
			return t, err
		}
		var groups []testGroup
		if err := json.Unmarshal(text, &groups); err != nil {
			return t, fmt.Errorf("%s: %w", file.Name(), err)
		}
		for _, g := range groups {
			t.runGroup(d.directory+"/"+file.Name(), d.declareDialect(g.Schema), g)
		}
	}
	return t, nil
}

// declareDialect returns s as a server would send it: an object that names its draft.
func (d draft) declareDialect(s json.RawMessage) json.RawMessage {
	if gjson.ParseBytes(s).IsBool() {
		s = fmt.Appendf(nil, `{"allOf":[%s]}`, s)
	}
	if !gjson.GetBytes(s, "$schema").Exists() {
		s, _ = sjson.SetBytes(s, "$schema", d.uri)
	}
	return s
}

func (t *resultCounts) runGroup(file string, s json.RawMessage, g testGroup) {
	schemaErr := schema.Inspect(s)
	if schemaErr != nil && strings.Contains(schemaErr.Error(), remoteHost) {
		t.remote += len(g.Tests)
		return
	}
	for _, test := range g.Tests {
		err := schemaErr
		if err == nil {
			err = schema.Validate(context.Background(), s, test.Data)
		}
		if !errors.Is(err, schema.ErrUnusable) && (err == nil) == test.Valid {
			t.passed++
			continue
		}
		t.failed++
		fmt.Printf("FAIL %s: %s: %s: %v\n", file, g.Description, test.Description, err)
	}
}
