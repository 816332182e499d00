package folder

import (
	"slices"

	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// typePartitions fills in the columns and values that the paths spell, one path for each partition.
func typePartitions(partitions []*table.Partition, paths []string) []table.PartitionColumn {
	var names []string
	texts := make([]map[string]string, len(partitions))
	for i, path := range paths {
		texts[i] = map[string]string{}
		for _, level := range hivepath.Parse(path) {
			if !slices.Contains(names, level.Column) {
				names = append(names, level.Column)
			}
			if level.Value != "" {
				texts[i][level.Column] = level.Value
			}
		}
	}
	columns := make([]table.PartitionColumn, len(names))
	for c, name := range names {
		field := schema.Field{Name: name, Type: inferType(name, texts)}
		columns[c] = table.PartitionColumn{Field: field, Source: []string{name}, Transform: "identity"}
	}
	for i, partition := range partitions {
		partition.Columns = columns
		partition.Values = make([]schema.Value, len(columns))
		for c := range columns {
			if text, found := texts[i][columns[c].Name]; found {
				partition.Values[c], _ = columns[c].Parse(text) // inferType has parsed it once.
			}
		}
	}
	return columns
}

// candidates are tried in order. The shapes keep hashes such as 12e45 and long ids from becoming floats.
var candidates = []struct {
	schema.Type
	shape *lazyregexp.Regexp
}{
	{schema.Type{Kind: schema.Int, Bits: 64}, lazyregexp.New(`^-?\d+$`)},
	{schema.Type{Kind: schema.Float, Bits: 64}, lazyregexp.New(`^-?\d{1,9}(\.\d{1,6})?$`)},
	{schema.Type{Kind: schema.Boolean}, lazyregexp.New(`^(?i:true|false)$`)},
	{schema.Type{Kind: schema.Date}, lazyregexp.New(`^\d{4}-\d\d-\d\d$`)},
	{schema.Type{Kind: schema.Timestamp, Unit: schema.Micros}, lazyregexp.New(`^\d{4}-\d\d-\d\d[ T]\d\d:`)},
}

func inferType(column string, texts []map[string]string) schema.Type {
	for _, candidate := range candidates {
		fits, misfits := 0, 0
		for i := 0; i < len(texts) && misfits == 0; i++ {
			text, found := texts[i][column]
			if !found {
				continue
			}
			if _, err := candidate.Parse(text); err == nil && candidate.shape.MatchString(text) {
				fits++
			} else {
				misfits++
			}
		}
		if fits > 0 && misfits == 0 {
			return candidate.Type
		}
	}
	return schema.Type{Kind: schema.String}
}
