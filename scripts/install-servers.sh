#!/usr/bin/env bash
# Installs the object store servers that the tests run against into .tools.
# Needs Go, npm and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p .tools/bin

if [ ! -x .tools/bin/weed ]; then
  micromamba create --quiet --yes --prefix "$PWD/.tools/seaweedfs" --channel conda-forge seaweedfs=4.18
  ln -sf ../seaweedfs/bin/weed .tools/bin/weed
fi

if [ ! -x .tools/bin/azurite-blob ]; then
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/azurite azurite@3.37.0
  ln -sf ../azurite/node_modules/.bin/azurite-blob .tools/bin/azurite-blob
fi

[ -x .tools/bin/fake-gcs-server ] ||
  GOBIN="$PWD/.tools/bin" go install github.com/fsouza/fake-gcs-server@v1.56.1
