package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	wallClock     = "2006-01-02 15:04:05.999999"
	maxFolderName = 250
)

// partitions gives the files of a snapshot their shared *table.Partition.
//
// A timestamp that is logged without a zone is in the zone of its writer, which
// is unrecorded. So "12:00:00" and "12:00:00Z" are one partition only if a
// file shows that zone to be UTC, with one spelling in the log and the other in its folder.
type partitions struct {
	table *Table
	*definition
	// zoned is set if a partition column is a timestamp with a zone, which makes folders matter.
	zoned bool

	mu        sync.Mutex
	byKey     map[string]*table.Partition
	spellings map[spellingKey]*spelling
}

type spellingKey struct{ values, folder string }

// spelling is one way in which the log writes a partition.
type spelling struct {
	*table.Partition
	// handle is the Handle of a file that needs nothing else to be removed.
	handle    string
	constants map[int32][]byte
	// problem is why the values cannot be read.
	problem string
	// zoneUnknown is set if a timestamp among the values is in its writer's time zone, which may not be UTC.
	zoneUnknown bool
}

func newPartitions(t *Table, d *definition) *partitions {
	return &partitions{
		table:      t,
		definition: d,
		zoned:      slices.ContainsFunc(d.partitionColumns, func(c table.PartitionColumn) bool { return c.UTC }),
		byKey:      map[string]*table.Partition{},
		spellings:  map[spellingKey]*spelling{},
	}
}

func (p *partitions) keyOf(a *fileAction) spellingKey {
	if !p.zoned {
		return spellingKey{values: a.partition}
	}
	return spellingKey{a.partition, a.path[:strings.LastIndexByte(a.path, '/')+1]}
}

func (p *partitions) find(key spellingKey) *spelling {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.spellings[key]
	if s == nil {
		s = p.parse(key)
		if shared := p.byKey[s.Key]; shared != nil {
			s.Partition = shared
		}
		p.byKey[s.Key] = s.Partition
		p.spellings[key] = s
	}
	return s
}

func (p *partitions) parse(key spellingKey) *spelling {
	s := &spelling{
		Partition: &table.Partition{Columns: p.partitionColumns, Values: make([]schema.Value, len(p.partitionColumns))},
		handle:    handleOf(&fileAction{partition: key.values}),
	}
	var logged map[string]*string
	if err := json.Unmarshal([]byte(key.values), &logged); err != nil {
		s.problem = fmt.Sprintf("its partition values %s are not strings", key.values)
	}
	folders := make([]string, len(s.Columns))
	for i := range s.Columns {
		column := &s.Columns[i].Field
		entry := identifier.Lookup(logged, column.StoredName())
		folders[i] = hivepath.Escape(column.StoredName()) + "="
		if isNull(column, entry) {
			folders[i] += hivepath.Null
			continue
		}
		text := *entry
		value, err := column.Parse(text)
		if err != nil {
			s.problem = fmt.Sprintf("its value of the partition column %s cannot be read: %v", column.Name, err)
			folders[i] += hivepath.Escape(text)
			continue
		}
		s.Values[i] = value
		zoneless := lacksZone(column, value, text, "/"+p.table.nameOf(key.folder))
		folders[i] += folderValue(column, value, zoneless)
		if zoneless && !hasZone(text) && !paddedToMicros(text) {
			s.zoneUnknown = true
		}
		if p.storesPartitionColumns() {
			s.addConstant(p.constantID(i), column.Encode([]byte{}, value))
		}
	}
	s.Key = strings.Join(folders, "/")
	s.Dir = p.folderFor(s.Key, folders)
	return s
}

// isNull departs from the protocol, by which an empty value is null in every type.
// delta-rs logs an empty string so. Spark and delta-rs's SQL read that back as an empty string, while Polars and
// delta-rs's PyArrow reader read null. Only a partition of its own keeps such rows the same for all.
func isNull(column *schema.Field, logged *string) bool {
	return logged == nil || *logged == "" && column.Kind != schema.String && column.Kind != schema.Binary
}

func (s *spelling) addConstant(id int32, value []byte) {
	if s.constants == nil {
		s.constants = map[int32][]byte{}
	}
	s.constants[id] = value
}

// folderValue spells equal values alike, and distinct ones apart.
func folderValue(column *schema.Field, value schema.Value, zoneless bool) string {
	if zoneless {
		return hivepath.Escape(column.Instant(value.(int64)).Format(wallClock))
	}
	if text := column.Format(value); text != hivepath.Null {
		return hivepath.Escape(text)
	}
	return "%5F" + hivepath.Null[1:]
}

// lacksZone reports whether a value is an instant that is spelled without a time zone.
func lacksZone(column *schema.Field, value schema.Value, logged, folder string) bool {
	return column.Kind == schema.Timestamp && column.UTC && !hasZone(cmp.Or(timestampIn(folder, column, value), logged))
}

// paddedToMicros recognises a timestamp from delta-rs or Delta Kernel, which write in UTC and
// keep the zeros at the end of six decimals. Spark, which may write in any zone, drops them.
func paddedToMicros(timestamp string) bool {
	_, decimals, _ := strings.Cut(timestamp, ".")
	return len(decimals) == 6 && strings.HasSuffix(decimals, "0")
}

// hasZone tells the two forms of a valid timestamp apart.
func hasZone(timestamp string) bool {
	clock := strings.IndexByte(timestamp, ':')
	return clock >= 0 && strings.ContainsAny(timestamp[clock:], "Z+-")
}

// timestampIn returns how a path's folder for the column spells this value, if it does.
func timestampIn(path string, column *schema.Field, value schema.Value) string {
	_, rest, _ := strings.Cut(path, "/"+hivepath.Escape(column.StoredName())+"=")
	text, _, _ := strings.Cut(rest, "/")
	text = hivepath.Unescape(text)
	if named, err := column.Parse(text); err != nil || named != value {
		return ""
	}
	return text
}

// folderFor uses a short prefix where names of columns are meant to stay out of paths, or do not fit.
func (p *partitions) folderFor(key string, folders []string) string {
	tooLong := slices.ContainsFunc(folders, func(name string) bool { return len(name) > maxFolderName })
	switch {
	case key == "":
		return p.table.location
	case tooLong || p.mapping != "" || p.enabled("delta.randomizeFilePrefixes"):
		return p.table.pathOf(fmt.Sprintf("%02x", byte(xxh3.HashString(key))))
	}
	return p.table.pathOf(key)
}
