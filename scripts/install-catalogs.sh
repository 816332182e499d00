#!/usr/bin/env bash
# Installs Unity Catalog's server, and PostgreSQL for Iceberg's SQL catalog, into .tools.
# Needs Java, Maven and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .tools/postgresql/bin/initdb ] ||
  micromamba create --quiet --yes --prefix "$PWD/.tools/postgresql" --channel conda-forge postgresql

[ -d .tools/unity ] || {
  mvn --quiet --batch-mode --file tests/unity-pom.xml dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$PWD/.tools/unity.partial" </dev/null
  mv .tools/unity.partial .tools/unity
}
