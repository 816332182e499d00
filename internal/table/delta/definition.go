package delta

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	mappingProperty       = "delta.columnMapping.mode"
	targetSizeProperty    = "delta.targetFileSize"
	fileRetentionProperty = "delta.deletedFileRetentionDuration"
	logRetentionProperty  = "delta.logRetentionDuration"

	defaultFileRetention = 7 * units.Day
	defaultLogRetention  = 30 * units.Day
)

// definition is what a protocol and a metadata action mean together.
type definition struct {
	protocol *protocol
	metadata *metadata
	// features are those listed, and those that old protocol versions imply.
	features []string
	// mapping is the column mapping mode, or empty for none.
	mapping          string
	fields           []schema.Field
	columns          []columnNotes
	partitionColumns []table.PartitionColumn
	// partitionedBefore is set for a repartitioning. It names the columns whose values come from the log.
	partitionedBefore []string
}

func define(p *protocol, m *metadata) (*definition, error) {
	d := &definition{protocol: p, metadata: m, features: p.features()}
	if mode := strings.ToLower(d.property(mappingProperty)); mode != "none" && d.supports("columnMapping") {
		d.mapping = mode
	}
	var err error
	d.fields, d.columns, err = parseSchema(m.SchemaString, d.mapping != "")
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	for _, name := range m.PartitionColumns {
		i := schema.Index(d.fields, name)
		if i < 0 {
			return nil, fmt.Errorf("the partition column %q is not in the schema", name)
		}
		column := table.PartitionColumn{Field: d.fields[i], Source: []string{d.fields[i].Name}, Transform: "identity"}
		d.partitionColumns = append(d.partitionColumns, column)
	}
	return d, nil
}

// impliedFeatures are what each writer version below 7 adds.
var impliedFeatures = [][]string{
	2: {"appendOnly", "invariants"},
	3: {"checkConstraints"},
	4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"},
	6: {"identityColumns"},
}

func (p *protocol) features() []string {
	features := slices.Concat(p.ReaderFeatures, p.WriterFeatures)
	if p.MinWriterVersion >= 0 && p.MinWriterVersion < len(impliedFeatures) {
		features = append(features, slices.Concat(impliedFeatures[:p.MinWriterVersion+1]...)...)
	}
	if p.MinReaderVersion == 2 {
		features = append(features, "columnMapping")
	}
	slices.Sort(features)
	return slices.Compact(features)
}

func (d *definition) supports(feature string) bool { return slices.Contains(d.features, feature) }

func (d *definition) property(key string) string { return d.metadata.Configuration[key] }

func (d *definition) enabled(key string) bool { return strings.EqualFold(d.property(key), "true") }

func (d *definition) disabled(key string) bool { return strings.EqualFold(d.property(key), "false") }

// duration refuses a value that it cannot read, because a guess could delete too much.
func (d *definition) duration(key string, fallback time.Duration) (time.Duration, error) {
	text, set := d.metadata.Configuration[key]
	if !set {
		return fallback, nil
	}
	span, err := units.ParseDuration(text)
	if err != nil {
		return 0, failure.Refusef("the table property %s cannot be read: %w", key, err)
	}
	return span, nil
}

// partitionIndex returns the position of a top-level field among the partition columns, or -1.
func (d *definition) partitionIndex(field *schema.Field) int {
	return slices.IndexFunc(d.partitionColumns, func(c table.PartitionColumn) bool { return c.Name == field.Name })
}

// dataFields are the columns that are not partition columns.
func (d *definition) dataFields() []schema.Field {
	return slices.DeleteFunc(slices.Clone(d.fields), func(f schema.Field) bool { return d.partitionIndex(&f) >= 0 })
}

func (d *definition) assignsRowIDs() bool {
	return d.supports("rowTracking") && !d.enabled("delta.rowTrackingSuspended")
}

func (d *definition) preservesRowIDs() bool {
	return d.assignsRowIDs() && d.enabled("delta.enableRowTracking")
}

// storedPath follows user-facing names through structs. The field is nil if there is none.
func storedPath(fields []schema.Field, path []string) (stored []string, field *schema.Field) {
	for i := range path {
		field = schema.Find(fields, path[:i+1])
		if field == nil {
			return nil, nil
		}
		stored = append(stored, field.StoredName())
	}
	return stored, field
}

// splitColumnList reads names such as "a, b.c, `odd, name`" into paths.
func splitColumnList(list string) (paths [][]string) {
	for _, column := range identifier.Split(list, ',') {
		paths = append(paths, identifier.Path(column))
	}
	return paths
}
