#!/usr/bin/env bash
# Installs PostgreSQL, against which the tests run Iceberg's SQL catalog, into .tools.
# Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .tools/postgresql/bin/initdb ] ||
  micromamba create --quiet --yes --prefix "$PWD/.tools/postgresql" --channel conda-forge postgresql
