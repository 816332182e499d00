#!/usr/bin/env bash
# Installs pytest, the Python linters and the engines that judge Desilt's output into .tools.
# Needs only Python.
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
