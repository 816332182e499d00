#!/usr/bin/env bash
# Installs into .tools the jars that give Spark its Delta and Iceberg support, and those of an HDFS and Kerberos for tests.
# Needs Java and Maven.
set -euo pipefail
cd "$(dirname "$0")/.."

install() {
  local folder=$1 artifact=$2 name version
  IFS=: read -r _ name version <<<"$artifact"
  [ -f "$folder/$name-$version.jar" ] ||
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory="$folder" </dev/null
}

while read -r artifact; do
  install .tools/jars "$artifact"
done <tests/jars.txt

# These stay off Spark's class path. The cluster's version is that of the Hadoop in PySpark.
install .tools/hdfs org.apache.hadoop:hadoop-client-minicluster:3.4.2
install .tools/hdfs junit:junit:4.13.2

[ -d .tools/kdc ] || {
  mvn --quiet --batch-mode --file tests/kdc-pom.xml dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$PWD/.tools/kdc.partial" </dev/null
  mv .tools/kdc.partial .tools/kdc
}
