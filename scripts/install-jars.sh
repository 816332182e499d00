#!/usr/bin/env bash
# Installs the jars that give Spark its Delta and Iceberg support into .tools.
# Needs Java and Maven.
set -euo pipefail
cd "$(dirname "$0")/.."

while read -r artifact; do
  IFS=: read -r _ name version <<<"$artifact"
  [ -f ".tools/jars/$name-$version.jar" ] ||
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory=.tools/jars </dev/null
done <tests/jars.txt
