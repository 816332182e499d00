package ownership

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
)

const (
	converted  = "its metadata is converted from another table's, which owns the files; maintain that table"
	staleCopy  = "metadata that is derived from the log would go stale; use the engine that writes the table"
	sharesData = "it shares the files of the table that it was made from; once that table is retired, unset the property"
)

// mark is a key by which a tool shows that two sets of metadata describe the same files.
type mark struct {
	key, tool, reason string
	// layout is the format in which the key has this meaning, or nil for all.
	layout *Layout
	// isSwitch means that only the value "true" counts.
	isSwitch bool
}

// Spark's migrate procedure has no mark here, because it hands the files over to the new table.
var marks = []mark{
	{key: "delta.universalFormat.enabledFormats", tool: "UniForm", reason: staleCopy, layout: Delta},
	{key: "delta.compatibility.symlinkFormatManifest.enabled", tool: "generated manifests", reason: staleCopy,
		layout: Delta, isSwitch: true},
	{key: "delta-version", tool: "UniForm", reason: converted, layout: Iceberg},
	{key: "XTABLE_METADATA", tool: "XTable", reason: converted},
	{key: "ONETABLE_LAST_INSTANT_SYNCED", tool: "XTable", reason: converted},
	{key: "snapshot", tool: "Spark's snapshot procedure", reason: sharesData, layout: Iceberg, isSwitch: true},
}

// checkOrigin refuses metadata that is derived from another table's, or from which another's is derived.
func (c *Claim) checkOrigin(ctx context.Context) error {
	for _, m := range marks {
		if m.layout != nil && m.layout != c.Layout {
			continue
		}
		for _, value := range []string{c.Properties[m.key], c.Summary[m.key]} {
			if value != "" && (!m.isSwitch || strings.EqualFold(value, "true")) {
				return failure.Refusef("it sets %s (%s), so %s", m.key, m.tool, m.reason)
			}
		}
	}
	return c.checkSource(ctx)
}

// checkSource handles Iceberg's snapshotDeltaLakeTable, which records where the
// source lies. The files are the new table's own once the source's log is gone.
func (c *Claim) checkSource(ctx context.Context) error {
	const sourceKey = "snapshot_source"
	if c.Layout != Iceberg || c.Properties[sourceKey] == "" {
		return nil
	}
	if source := store.LocalPath(c.Properties["original_location"]); source != "" {
		signs, err := probe(ctx, c.Store, []string{source}, func(l *Layout) bool {
			return slices.Contains([]*Layout{Delta, Hudi}, l)
		})
		if len(signs) == 0 && err == nil {
			return nil
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return failure.Refusef("it sets %s (snapshotDeltaLakeTable), so %s", sourceKey, sharesData)
}
