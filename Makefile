export CGO_ENABLED := 0
export GOFLAGS += -trimpath
export RAPID_SEED ?= 1
export PATH := $(CURDIR)/.tools/venv/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: build tools test lint bench

build:
	go build -ldflags='-s -w' -o bin/desilt ./cmd/desilt

tools:
	for script in scripts/install-*.sh; do bash $$script || exit; done

test: tools build
	go test ./...
	.tools/venv/bin/pytest -q --durations=15

lint: tools
	.tools/bin/golangci-lint run
	.tools/venv/bin/ruff check .
	.tools/venv/bin/ruff format --check .
	.tools/venv/bin/mypy

bench: tools build
	.tools/venv/bin/python bench/run.py $(ARGS)
