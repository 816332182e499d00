package folder

import (
	"regexp"
	"strings"
)

// hazard is a name that shows that the folder's listing is not the whole truth.
type hazard struct {
	// name, or else pattern, matches a file or folder.
	name    string
	pattern *regexp.Regexp
	// hint is text that every match of pattern holds, and spares most names the pattern.
	hint   string
	reason string
	// ownsFolder means that the folder around it is a table of another format.
	ownsFolder bool
	// inherited means that it is also looked for in the folders above.
	inherited bool
	// copyIsSafe means that only a swap in place is refused.
	copyIsSafe bool
}

const (
	bucketed = "files are bucketed, and readers take the bucket from the file name; rewrite the table with the engine that made it"
	writing  = "a job may still be writing here; wait for it, or remove what it left if it has died"
	acid     = "this is a Hive ACID table; use Hive's ALTER TABLE ... COMPACT"
)

var icebergMetadata = &hazard{
	reason: "the files belong to an Iceberg table; compact it by its catalog name", ownsFolder: true,
}

var icebergFooter = &hazard{
	reason: "Iceberg wrote this file, so a table elsewhere may refer to it; compact that table by its catalog name", copyIsSafe: true,
}

var streamingLog = &hazard{
	name: "_spark_metadata", inherited: true,
	reason: "Spark reads this streaming log in place of the folder, and would miss compacted files; stream into a Delta or Iceberg table",
}

var hazards = []*hazard{
	{name: "_delta_log", ownsFolder: true, inherited: true, reason: "the files belong to a Delta table; compact that table by its own path, with --where to choose partitions"},
	{name: ".hoodie", inherited: true, reason: "the files belong to a Hudi table; use Hudi's own clustering"},
	streamingLog,
	{name: "_orc_acid_version", reason: acid},
	{name: "_temporary", reason: writing, copyIsSafe: true},
	{name: "_metadata", copyIsSafe: true, reason: "this summary lists the files and would go stale; delete it if no reader needs it"},
	{name: "_symlink_format_manifest", copyIsSafe: true, reason: "this manifest lists the files and would go stale; delete it if no reader needs it"},
	{hint: "-staging", pattern: regexp.MustCompile(`^\.(spark|hive)-staging`), reason: writing, copyIsSafe: true},
	{hint: "ted_", pattern: regexp.MustCompile(`^_(started|committed)_\d+$`), reason: "Databricks uses these markers to hide files that are in the folder; convert it to Delta"},
	{hint: "base_", pattern: regexp.MustCompile(`^base_\d{7,}(_v\d+)?$`), reason: acid},
	{hint: "delta_", pattern: regexp.MustCompile(`^(delete_)?delta_\d{7,}_\d{7,}`), reason: acid},
	{hint: "_", pattern: regexp.MustCompile(`^part-.*_\d{5}(\.c\d+)?\.`), reason: bucketed},
	{hint: "_bucket-", pattern: regexp.MustCompile(`_bucket-\d{5}(\.|$)`), reason: bucketed},
	{hint: "_", pattern: regexp.MustCompile(`^0\d{5}_\d{1,4}([._][^=]*)?$`), copyIsSafe: true,
		reason: "Hive names bucket files so, and only the metastore knows whether this table is bucketed"},
}

// hazardOf judges one name in a path. Rest is the path from that name on.
func hazardOf(name, rest string) *hazard {
	if name == "metadata" && strings.Count(rest, "/") == 1 && isIcebergMetadata(rest) {
		return icebergMetadata
	}
	for _, h := range hazards {
		if name == h.name || h.pattern != nil && strings.Contains(name, h.hint) && h.pattern.MatchString(name) {
			return h
		}
	}
	return nil
}

func isIcebergMetadata(file string) bool {
	return strings.HasSuffix(strings.TrimSuffix(file, ".gz"), ".metadata.json")
}
