package hints

import "strings"

// rule says what becomes of a footer key when files merge.
type rule int

const (
	// equal keys keep files apart unless they agree, and are kept. It is the rule for every unknown key.
	equal rule = iota
	// equalSchema is equal, for a key that lists the columns, which must therefore be the same too.
	equalSchema
	// oneWrite keys describe how one file was made. They are dropped.
	oneWrite
	// merged keys have a rule in their convention's file.
	merged
	// calendar keys are left to the caller, since they matter only to files with ancient dates, in any table format.
	calendar
)

// The keys from which Spark tells whether a file uses its old hybrid calendar.
const (
	SparkVersion        = "org.apache.spark.version"
	SparkLegacyDateTime = "org.apache.spark.legacyDateTime"
	SparkLegacyInt96    = "org.apache.spark.legacyINT96"
	SparkTimeZone       = "org.apache.spark.timeZone"
)

// The keys in which Hive says, since 3.1.2, how it wrote dates and timestamps.
const (
	HiveZone       = "writer.time.zone"
	HiveProleptic  = "writer.date.proleptic"
	HiveLegacyZone = "writer.zone.conversion.legacy"
)

const (
	arrowKey  = "ARROW:schema"
	pandasKey = "pandas"
	sparkKey  = "org.apache.spark.sql.parquet.row.metadata"
	geoKey    = "geo"

	vOrderPrefix = "com.microsoft.parquet.vorder."
)

// rules lists every key that we know.
var rules = map[string]rule{
	arrowKey:       merged,
	pandasKey:      merged,
	sparkKey:       merged,
	geoKey:         merged,
	HiveZone:       merged,
	HiveProleptic:  merged,
	HiveLegacyZone: merged,

	SparkVersion:        calendar,
	SparkLegacyDateTime: calendar,
	SparkLegacyInt96:    calendar,
	SparkTimeZone:       calendar,

	"avro.schema":              equalSchema,
	"parquet.avro.schema":      equalSchema,
	"parquet.proto.descriptor": equalSchema,
	"thrift.descriptor":        equalSchema,
	"pig.schema":               equalSchema,
	"iceberg.schema":           equalSchema,

	"writer.model.name":                   oneWrite,
	"original.created.by":                 oneWrite,
	"content_defined_chunking":            oneWrite,
	"duckdb.interval_bloom_filter":        oneWrite,
	"com.databricks.spark.clusterId":      oneWrite,
	"com.databricks.spark.jobGroupId":     oneWrite,
	"com.databricks.spark.writeTimestamp": oneWrite,
}

func ruleFor(key string) rule {
	if strings.HasPrefix(key, vOrderPrefix) {
		return oneWrite
	}
	return rules[key]
}

// Calendar returns those of a file's keys that name its calendar.
func Calendar(keyValues map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range keyValues {
		if ruleFor(key) == calendar {
			kept[key] = value
		}
	}
	return kept
}
