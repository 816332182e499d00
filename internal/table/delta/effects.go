package delta

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// maxWritersNamed keeps the effects short on a table that every job run writes under a new id.
const maxWritersNamed = 10

// Effects implements table.Repartition.
func (r *repartition) Effects(history []table.Commit) []string {
	var effects []string
	after := r.write.target.protocol
	if !reflect.DeepEqual(r.write.base.protocol, after) {
		needed := generatedFeature
		if len(r.info.Order.Keys) > 0 {
			needed = clusteringFeature
		}
		effects = append(effects, fmt.Sprintf("this upgrades the table's protocol to writer version %d with the "+
			"feature %s; a writer that lacks the feature can no longer write, and readers need nothing new",
			after.MinWriterVersion, needed))
	}
	if !r.Atomic() {
		return effects
	}
	for _, column := range r.addedColumns() {
		effects = append(effects, fmt.Sprintf("the table gains the generated column %s, which SELECT * shows; "+
			"Spark fills it in when a write names its columns, and %s", column.Name, r.effectOnDeltaRS(column)))
	}
	if r.write.base.enabled(changeFeedProperty) {
		effects = append(effects, "the change data feed goes on, and has no entry for this change")
	}
	var writers []string
	for i := range history {
		if effect := r.effectOn(&history[i]); effect != "" && !slices.Contains(writers, effect) {
			writers = append(writers, effect)
		}
	}
	effects = append(effects, writers[:min(len(writers), maxWritersNamed)]...)
	if more := len(writers) - maxWritersNamed; more > 0 {
		effects = append(effects, fmt.Sprintf("%d more writers are affected likewise", more))
	}
	return append(effects, "a Spark stream that reads the table stops with a schema-change error; "+
		"let it catch up first, then start it with a new checkpoint and startingVersion set to the new version")
}

// effectOnDeltaRS says whether delta-rs can evaluate a generated column.
// It lacks YEAR, DATEDIFF and DATE_ADD, and casts a timestamp to microseconds where Spark gives seconds.
func (r *repartition) effectOnDeltaRS(column table.PartitionColumn) string {
	source := schema.Find(r.write.target.fields, column.Source)
	if !source.UTC && (column.Transform == "month" || column.Transform == "day") {
		return "so does delta-rs 1.8"
	}
	return "delta-rs 1.8 can no longer write to the table"
}

// effectOn says what the writer of a commit must change, if anything.
func (r *repartition) effectOn(c *table.Commit) string {
	writer := strings.TrimSpace(cmp.Or(c.Engine, "an unnamed engine") + " " + c.Writer)
	change := "remove partitionBy"
	if columns := r.write.target.metadata.PartitionColumns; len(columns) > 0 {
		change += ", or set it to " + strings.Join(columns, ", ")
	}
	named := c.Parameters["partitionBy"] != "" && c.Parameters["partitionBy"] != "[]"
	switch {
	case c.Kind == table.Streamed:
		return fmt.Sprintf("the stream of %s fails if a batch is under way; %s, and restart it", writer, change)
	case c.Engine == engineName && c.Kind == table.Appended:
		return "desilt ingest must leave out --partition-by, or give the new one"
	case c.MayOverwritePartitions():
		return fmt.Sprintf("%s overwrites data; if it does so by partition (partitionOverwriteMode=dynamic), it would "+
			"now replace whole new partitions and so delete other rows: it must use replaceWhere, and %s", writer, change)
	case named && (c.Kind == table.Appended || c.Kind == table.Overwritten):
		return fmt.Sprintf("%s writes with partitionBy %s, which will fail; %s", writer, c.Parameters["partitionBy"], change)
	case c.Kind == table.Merged:
		return fmt.Sprintf("any %s of %s fails if it is under way, and can be run again", c.Operation, writer)
	}
	return ""
}
