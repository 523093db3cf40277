TOOLS := $(CURDIR)/.tools
SERVER_FILES = $(shell grep -rl '^//go:build servers' ./e2e)
SERVER_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(SERVER_FILES) | paste -sd '|' -)

.PHONY: help demo vending build test test-all lint generate bench postgres

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: postgres build ## Sync a sample API into a private PostgreSQL
	bin/sluice demo

vending: postgres build ## Load, check and report on a sample fleet of vending machines
	go run ./examples/vending

build: ## Build bin/sluice
	go build -o bin/sluice ./cmd/sluice

# Go would reuse results: its cache does not see the programs that tests build, or the servers that they start.
test: postgres ## Run the tests; they need only Go and PostgreSQL
	go test -count=1 -timeout 20m work

test-all: test ## Also install other real servers and a browser, and run the tests that need them
	scripts/install-servers.sh
	PATH="$(TOOLS)/bin:$$PATH" go test -count=1 -tags servers -timeout 20m -run '^($(SERVER_TESTS))$$' $(sort $(dir $(SERVER_FILES)))

# A cached finding names its file by its full path. In another checkout it would miss its nolint comment.
lint: export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache
lint: ## Lint every module
	scripts/install-linter.sh
	.tools/golangci-lint run ./... ./e2e/...
	cd proto/generate && GOWORK=off "$(TOOLS)/golangci-lint" run ./...

generate: ## Compile the protobuf schemas
	cd proto/generate && GOWORK=off go run .

bench: postgres ## Take the figures of docs/performance.md
	cd e2e && go run ./bench

postgres:
	@scripts/ensure-postgres.sh
