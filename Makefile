export CGO_ENABLED := 0
export GOFLAGS += -trimpath
export RAPID_SEED ?= 1
export PATH := $(CURDIR)/.tools/venv/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: build tools test fuzz lint bench

build:
	go build -ldflags='-s -w' -o bin/desilt ./cmd/desilt

tools:
	for script in scripts/install-*.sh; do bash $$script || exit; done

# The race detector needs cgo, and so a C compiler. The binary is built without it.
test: tools build
	CGO_ENABLED=1 go test -race ./...
	.tools/venv/bin/pytest -q --durations=15

# Runs each fuzz target whose name matches FUZZ for FUZZTIME. Go saves a failing input under testdata/fuzz.
FUZZ ?= .
FUZZTIME ?= 5m
fuzz:
	git grep --untracked -Eo '^func Fuzz[A-Za-z0-9_]+' -- '*_test.go' | sed 's/:func / /' | while read -r file name; do \
		echo $$name | grep -Eq '$(FUZZ)' || continue; \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x || exit; \
	done

lint: tools
	.tools/bin/golangci-lint run
	.tools/venv/bin/ruff check .
	.tools/venv/bin/ruff format --check .
	.tools/venv/bin/mypy

bench: tools build
	.tools/venv/bin/python bench/run.py $(ARGS)
