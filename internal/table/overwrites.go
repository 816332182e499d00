package table

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/lazyregexp"
)

// namesOverwriteMode matches Delta Lake for Spark from 4.1, which logs whether an overwrite was dynamic.
var namesOverwriteMode = lazyregexp.New(`Delta-Lake/(4\.[1-9]|[5-9]\.|[1-9]\d)`)

// InOverwriteMode reports whether the writer asked to overwrite. Where it found nothing to replace, Kind is Appended.
func (c *Commit) InOverwriteMode() bool { return strings.EqualFold(c.Parameters["mode"], "overwrite") }

// MayOverwritePartitions reports whether the writer may replace each partition that it has rows for. Under coarser
// partitions such a writer deletes rows that it never meant to, and under finer ones it leaves rows that it replaced.
func (c *Commit) MayOverwritePartitions() bool {
	if c.Parameters["replace-partitions"] == "true" || c.Refills {
		return true
	}
	// Spark's saveAsTable logs a dynamic overwrite as a replacement of the table.
	replaces := strings.Contains(c.Operation, "REPLACE TABLE") && !strings.Contains(c.Engine, "Trino")
	switch {
	case !c.InOverwriteMode() && !replaces, c.overwritesByFilter():
		return false
	case c.Parameters["isDynamicPartitionOverwrite"] == "true":
		return true
	case namesOverwriteMode.MatchString(c.Engine), strings.Contains(c.Engine, "delta-rs"):
		return false
	}
	// The log does not tell this from a full overwrite. Many a table is created in overwrite mode,
	// so its first commit shows nothing.
	return c.Version != "0"
}

func (c *Commit) overwritesByFilter() bool {
	predicate := c.Parameters["predicate"]
	return predicate != "" && predicate != "[]" ||
		c.Parameters["replaceOnCond"] != "" || c.Parameters["replaceUsingCols"] != ""
}

// OverwriteHazard names a commit that MayOverwritePartitions, and says why that stands against other partitions.
func (c *Commit) OverwriteHazard() string {
	writer := strings.TrimSpace(cmp.Or(c.Engine, "an unnamed engine") + " " + c.Writer)
	return fmt.Sprintf("the job that wrote version %s (%s, at %s) may overwrite by partition, and under other "+
		"partitions it would delete other rows or leave old ones", c.Version, writer, c.Time.UTC().Format(time.RFC3339))
}

// OverwriteRemedy follows an OverwriteHazard.
const OverwriteRemedy = "make every such job overwrite by a filter (replaceWhere in Delta, overwrite(filter) in " +
	"Iceberg), or check that it replaces the whole table, and then run desilt compact with --overwrites-checked"
