# Go and make are enough for build, demo, test, install and dist.
# docs/development.md says what the other targets need.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

PROGRAMS := ./host/cmd/mcpblock ./plugin/cmd/mcpblock-mcp-tool
LDFLAGS := -s -w -X github.com/mcpblock/mcpblock/host/internal/cli.release=$(VERSION)
EDITOR_DIR := host/editor
# Tests run the built binaries, which Go's test cache knows nothing of.
TEST := go test -count=1 $(TESTFLAGS)

.PHONY: build examples demo demo-ui local-model test test-model install dist clean lint generate editor e2e interop conformance suite chaos fuzz bench soak

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ $(PROGRAMS)

examples: build
	go build -ldflags '-s -w' -o bin/ ./examples/helpdesk

demo: examples
	@examples/demo.sh

demo-ui: examples
	@examples/demo.sh ui

local-model:
	@examples/local-model/serve.sh

test:
	$(TEST) ./...
	@go run ./internal/testing/pgtest/skipped

test-model:
	$(TEST) -v -timeout 60m -tags model ./test/model

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/mcpblock bin/mcpblock-mcp-tool '$(DESTDIR)$(PREFIX)/bin/'

dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=mcpblock-$(VERSION)-$$os-$$arch; echo $$name; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '$(LDFLAGS)' -o dist/$$name/ $(PROGRAMS); \
		cp -R LICENSE README.md CHANGELOG.md docs dist/$$name/; \
		tar -czf dist/$$name.tar.gz -C dist $$name; rm -r dist/$$name; \
	done
	cd dist && if command -v sha256sum >/dev/null; then sha256sum *.tar.gz; else shasum -a 256 *.tar.gz; fi >SHA256SUMS

clean:
	rm -rf bin dist .tools

%/node_modules: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund && touch node_modules

lint: $(EDITOR_DIR)/node_modules
	go vet -tags interop,conformance,bench,model ./...
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0 run
	cd $(EDITOR_DIR) && npm run check

# The tests notice a stale table in the docs or a stale OpenAPI document; -update rewrites it.
generate:
	cd plugin && buf generate
	go test ./node/mcptool ./host/internal/app ./host/internal/httpapi -run 'Manual|OpenAPI' -update
	$(MAKE) editor

editor: $(EDITOR_DIR)/node_modules
	cd $(EDITOR_DIR) && npm run build

e2e: examples $(EDITOR_DIR)/node_modules
	cd $(EDITOR_DIR) && npm run e2e

interop: test/interop/node_modules
	$(TEST) -tags interop ./test/interop/

conformance: test/interop/node_modules
	$(TEST) -tags conformance -run Conformance ./test/conformance/ ./host/internal/vault/...

suite:
	@test -n '$(SUITE)' || { echo 'usage: make suite SUITE=DIRECTORY (with draft7/ and draft2020-12/ in it)'; exit 2; }
	go run ./test/suite '$(SUITE)'

chaos:
	$(TEST) -v -timeout 60m ./test/chaos -long $(if $(SEED),-seed $(SEED))

fuzz:
	@set -e; git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ target; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(or $(FUZZTIME),20s); \
	done

bench:
	$(TEST) -v -timeout 30m -tags bench ./test/bench -run '$(or $(ONLY),Peers)'

soak:
	$(TEST) -v -timeout 30m -tags bench ./test/bench -run Soak
