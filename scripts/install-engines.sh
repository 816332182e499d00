#!/usr/bin/env bash
# Installs the engines that judge Desilt's output, and the linters, into .tools.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -x .tools/venv/bin/uv ]; then
  python3 -m venv .tools/venv
  .tools/venv/bin/pip install --quiet uv
fi
VIRTUAL_ENV=.tools/venv .tools/venv/bin/uv pip install --quiet --system-certs -r tests/requirements.txt

# Paimon needs an older PyArrow than the other engines, so it has an environment of its own.
[ -d .tools/paimon ] || .tools/venv/bin/uv venv --quiet --python .tools/venv/bin/python .tools/paimon
VIRTUAL_ENV=.tools/paimon .tools/venv/bin/uv pip install --quiet --system-certs pypaimon==2.1.0

while read -r artifact; do
  IFS=: read -r _ name version <<<"$artifact"
  [ -f ".tools/jars/$name-$version.jar" ] ||
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory=.tools/jars </dev/null
done <tests/jars.txt

[ -x .tools/bin/golangci-lint ] ||
  GOBIN="$PWD/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
