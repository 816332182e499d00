package folder

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const nullValue = "__HIVE_DEFAULT_PARTITION__"

// typePartitions fills in the columns and values that the partitions' folder names spell.
func typePartitions(partitions []*table.Partition) []table.PartitionColumn {
	var names []string
	texts := make([]map[string]string, len(partitions))
	for i, partition := range partitions {
		texts[i] = map[string]string{}
		for level := range strings.SplitSeq(partition.Key, "/") {
			name, text, found := strings.Cut(level, "=")
			if !found || name == "" {
				continue
			}
			name = unescape(name)
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			if text != nullValue && text != "" {
				texts[i][name] = unescape(text)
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

var escaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// unescape keeps a stray percent sign, as Hive does.
func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := url.PathUnescape(code)
		return plain
	})
}

// candidates are tried in order. The shapes keep hashes such as 12e45 and long ids from becoming floats.
var candidates = []struct {
	schema.Type
	shape *regexp.Regexp
}{
	{schema.Type{Kind: schema.Int, Bits: 64}, regexp.MustCompile(`^-?\d+$`)},
	{schema.Type{Kind: schema.Float, Bits: 64}, regexp.MustCompile(`^-?\d{1,9}(\.\d{1,6})?$`)},
	{schema.Type{Kind: schema.Boolean}, regexp.MustCompile(`^(?i:true|false)$`)},
	{schema.Type{Kind: schema.Date}, regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)},
	{schema.Type{Kind: schema.Timestamp, Unit: schema.Micros}, regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:`)},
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
