// Package manifest reads and writes Iceberg's manifests and manifest lists, in format versions 1 to 3.
package manifest

import (
	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// None stands for a null number. In a sequence number or a first row id that
// is written, it means that the commit assigns the value.
const None = -1

// The formats of files that we read.
const (
	Parquet = "PARQUET"
	Puffin  = "PUFFIN"
)

// Status says what the snapshot that wrote a manifest did with an entry's file.
type Status int

// The statuses.
const (
	Existing Status = iota
	Added
	Deleted
)

// Content is what a file holds. A manifest of any deletes has PositionDeletes.
type Content int

// The kinds of content. Deletion vectors count as position deletes.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// Entry is a data file, a delete file or a deletion vector. Reading fills in what it inherits.
type Entry struct {
	Status       Status
	SnapshotID   int64
	Sequence     int64
	FileSequence int64

	Content     Content
	Path        string
	Format      string
	Partition   *metadata.Partition
	Rows        int64
	Size        int64
	Metrics     Metrics
	Encrypted   bool
	EqualityIDs []int32
	SortOrderID int64
	FirstRowID  int64
	// Target is the one data file that position deletes name, if the entry says so.
	Target string
	// VectorOffset and VectorSize locate a deletion vector. Other entries have None.
	VectorOffset, VectorSize int64
}

// NewEntry returns an added entry whose optional numbers are null.
func NewEntry() Entry {
	return Entry{
		Status:       Added,
		Sequence:     None,
		FileSequence: None,
		SortOrderID:  None,
		FirstRowID:   None,
		VectorOffset: None,
		VectorSize:   None,
	}
}

// Metric is one of the optional statistics of a file.
type Metric int

// The metrics. All but SplitOffsets map column ids to values.
const (
	ColumnSizes Metric = iota
	ValueCounts
	NullCounts
	NaNCounts
	LowerBounds
	UpperBounds
	SplitOffsets
)

// metricIDs holds the field id of each Metric in a manifest.
var metricIDs = [...]int{108, 109, 110, 137, 125, 128, 132}

// Metrics holds each Metric as Avro encodes it, or nil.
type Metrics [SplitOffsets + 1][]byte

// Bound returns a column's lower or upper bound, or nil.
func (m *Metrics) Bound(metric Metric, id int32) (bound []byte) {
	d := avro.NewDecoder(m[metric])
	d.Items(func() {
		key := d.Long()
		value := d.Sized()
		if key == int64(id) {
			bound = value
		}
	})
	return bound
}

// Count returns a column's count, or None.
func (m *Metrics) Count(metric Metric, id int32) int64 {
	count := int64(None)
	d := avro.NewDecoder(m[metric])
	d.Items(func() {
		key := d.Long()
		value := d.Long()
		if key == int64(id) {
			count = value
		}
	})
	return count
}

// MetricsBuilder collects the metrics of a new file.
type MetricsBuilder struct {
	items  [SplitOffsets + 1]avro.Encoder
	counts [SplitOffsets + 1]int64
}

// Count adds a column's count.
func (b *MetricsBuilder) Count(metric Metric, id int32, count int64) {
	b.add(metric, int64(id)).Long(count)
}

// Bound adds a column's bound.
func (b *MetricsBuilder) Bound(metric Metric, id int32, bound []byte) {
	b.add(metric, int64(id)).String(string(bound))
}

// Split adds the offset of a row group.
func (b *MetricsBuilder) Split(offset int64) { b.add(SplitOffsets, offset) }

func (b *MetricsBuilder) add(metric Metric, first int64) *avro.Encoder {
	b.counts[metric]++
	b.items[metric].Long(first)
	return &b.items[metric]
}

// Metrics returns what was added.
func (b *MetricsBuilder) Metrics() (metrics Metrics) {
	for metric, count := range b.counts {
		if count > 0 {
			var array avro.Encoder
			array.Long(count)
			array.Raw(b.items[metric])
			array.Long(0)
			metrics[metric] = array
		}
	}
	return metrics
}
