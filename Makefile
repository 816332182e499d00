export CGO_ENABLED := 0
export GOFLAGS += -trimpath
export RAPID_SEED ?= 1
export PATH := $(CURDIR)/.tools/venv/bin:$(CURDIR)/.tools/bin:$(PATH)

PYTEST := .tools/venv/bin/pytest -q --durations=15

.PHONY: build python-tools tools test test-full part-engines part-race part-python docs fuzz lint bench

build:
	go build -ldflags='-s -w' -o bin/desilt ./cmd/desilt

python-tools:
	bash scripts/install-python.sh

tools: python-tools
	bash scripts/install-jars.sh
	bash scripts/install-servers.sh
	bash scripts/install-catalogs.sh

# Needs only Go and Python.
test: python-tools build
	go test ./...
	$(PYTEST) -m 'not full'

# Every test, once. CONTRIBUTING.md lists what it needs. Two parts run at a time, the longest first.
test-full: tools build
	$(MAKE) --jobs=2 --keep-going part-engines part-race part-python

part-engines:
	$(PYTEST) -m full

# The race detector needs cgo, and so a C compiler. The binary is built without it.
part-race:
	CGO_ENABLED=1 go test -race ./...

part-python:
	$(PYTEST) -m 'not full'

# Rewrites the output of the manual's console examples.
docs: python-tools build
	DESILT_REFRESH_DOCS=1 $(PYTEST) tests/test_documented_output.py

# Runs each fuzz target whose name matches FUZZ for FUZZTIME. Go saves a failing input under testdata/fuzz.
FUZZ ?= .
FUZZTIME ?= 5m
fuzz:
	git grep --untracked -Eo '^func Fuzz[A-Za-z0-9_]+' -- '*_test.go' | sed 's/:func / /' | while read -r file name; do \
		echo $$name | grep -Eq '$(FUZZ)' || continue; \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x || exit; \
	done

lint: python-tools
	bash scripts/install-linter.sh
	.tools/bin/golangci-lint run
	.tools/venv/bin/ruff check .
	.tools/venv/bin/ruff format --check .
	.tools/venv/bin/mypy

bench: tools build
	.tools/venv/bin/python bench/run.py $(ARGS)
