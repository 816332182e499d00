package delta

import (
	"context"
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/schema"
)

const parsedStatsName = "stats_parsed"

// neededColumns narrows an add or remove field to what a reader uses and the row group has.
func (g rowGroup) neededColumns(ctx context.Context, action schema.Field, need needs) (schema.Field, error) {
	var hasVectors bool
	for _, probe := range within(structOf(action.Name, vectorField), g.fields) {
		found, err := occurs(ctx, g.file, g.index, probe)
		if err != nil {
			return action, err
		}
		hasVectors = found
	}
	hasSizes := schema.Index(action.Fields, "size") >= 0
	needsCounts := need.details || need.stats || hasVectors && !need.tombstones
	action.Fields = slices.DeleteFunc(slices.Clone(action.Fields), func(f schema.Field) bool {
		switch f.Name {
		case "dataChange", "extendedFileMetadata":
			return true
		case "path":
			return !need.paths && hasSizes
		case "deletionVector":
			return !hasVectors
		case "stats":
			return !needsCounts
		case "tags", "clusteringProvider", "baseRowId", "defaultRowCommitVersion":
			return !need.details
		}
		return false
	})
	if parsed := schema.Find(g.fields, []string{action.Name, parsedStatsName}); parsed != nil && needsCounts {
		action.Fields = append(action.Fields, readableStats(*parsed, need.stats)...)
	}
	return within([]schema.Field{action}, g.fields)[0], nil
}

// readableStats keeps the parts of a stats_parsed column that JSON statistics can hold.
func readableStats(parsed schema.Field, all bool) []schema.Field {
	if !all {
		return structOf(parsedStatsName, typed("long", "numRecords"))
	}
	return prune(optional([]schema.Field{parsed}, false), func(f *schema.Field) bool {
		if f.Annotation == schema.Int96 {
			f.Type = schema.SparkTypes["timestamp"]
		}
		return !f.Nested() && f.Kind != schema.Binary && f.Kind != schema.Fixed && f.Kind != schema.Null
	})
}

// fileDecoder turns rows of an add or remove column into actions. Its nodes are nil for columns that are not read.
type fileDecoder struct {
	remove, keepStats                             bool
	path, partition, size, time, stats, parsed    *node
	vector, tags, provider, baseRowID, rowVersion *node
	hasRare                                       bool
	parser
	lastPartition string
}

func newFileDecoder(n *node, need needs) *fileDecoder {
	d := &fileDecoder{
		remove:     n.Name == "remove",
		keepStats:  need.stats,
		path:       n.child("path"),
		partition:  n.child("partitionValues"),
		size:       n.child("size"),
		time:       n.child("modificationTime"),
		stats:      n.child("stats"),
		parsed:     n.child(parsedStatsName),
		vector:     n.child("deletionVector"),
		tags:       n.child("tags"),
		provider:   n.child("clusteringProvider"),
		baseRowID:  n.child("baseRowId"),
		rowVersion: n.child("defaultRowCommitVersion"),
	}
	if d.remove {
		d.time = n.child("deletionTimestamp")
	}
	d.hasRare = d.vector != nil || need.details
	return d
}

func (d *fileDecoder) decode(a *fileAction) error {
	*a = fileAction{remove: d.remove, path: string(d.path.text()), size: d.size.long(-1), time: d.time.long(0), rows: -1}
	a.partition = d.partitionValues()
	if d.stats != nil || d.parsed != nil {
		d.decodeStats(a)
	}
	if d.hasRare {
		d.decodeRare(a)
	}
	if d.path != nil && a.path == "" || a.size < 0 && !a.remove {
		return errors.New("a file action lacks its path or size")
	}
	return d.err
}

func (d *fileDecoder) partitionValues() string {
	if !d.partition.present() {
		d.partition.skip()
		return "{}"
	}
	d.scratch = d.partition.appendJSON(d.scratch[:0])
	if string(d.scratch) != d.lastPartition {
		d.lastPartition = d.intern(d.scratch)
	}
	return d.lastPartition
}

func (d *fileDecoder) decodeStats(a *fileAction) {
	stats := d.stats.text()
	if len(stats) == 0 && d.parsed.present() {
		d.scratch = d.parsed.appendJSON(d.scratch[:0])
		stats = d.scratch
	} else {
		d.parsed.skip()
	}
	if len(stats) > 0 {
		a.rows = lookupCount(stats, "numRecords")
	}
	if d.keepStats {
		a.stats = string(stats)
	}
}

func (d *fileDecoder) decodeRare(a *fileAction) {
	rare := rareFields{
		provider:  string(d.provider.text()),
		baseRowID: d.baseRowID.optionalLong(),
		rowCommit: d.rowVersion.optionalLong(),
	}
	d.scratch = d.tags.appendJSON(d.scratch[:0])
	if len(d.scratch) > len("null") {
		rare.tags = string(d.scratch)
	}
	if d.vector.present() {
		d.scratch = d.vector.appendJSON(d.scratch[:0])
		d.scanner = scanner{data: d.scratch}
		rare.vector = d.scanner.vector()
	} else {
		d.vector.skip()
	}
	a.setExtras(rare)
}
