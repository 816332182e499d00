package manifest

import (
	"strconv"

	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// v1BlockSize fills a field that version 1 requires and nothing reads.
const v1BlockSize = 64 << 20

// Writer builds one manifest in memory.
type Writer struct {
	avro    *avro.Writer
	version int
	spec    *metadata.Spec
	file    File
	ranges  []valueRange
}

// NewWriter starts a manifest that the snapshot with this id adds to the table.
func NewWriter(table *metadata.Table, spec *metadata.Spec, content Content, snapshotID int64) *Writer {
	// Readers bind the spec to the schema in the header, so that must hold its source columns.
	schema := table.SchemaFor(spec)
	header := map[string]string{
		"schema": string(metadata.JSON(schema)), "schema-id": strconv.Itoa(schema.ID),
		"partition-spec": string(metadata.JSON(spec.Fields)), "partition-spec-id": strconv.Itoa(spec.ID),
		"format-version": strconv.Itoa(table.Version),
	}
	if table.Version >= 2 {
		header["content"] = map[Content]string{Data: "data", PositionDeletes: "deletes"}[content]
	}
	return &Writer{
		avro:    avro.NewWriter(entrySchema(table.Version, spec), header),
		version: table.Version,
		spec:    spec,
		file: File{
			SpecID:      spec.ID,
			Content:     content,
			SnapshotID:  snapshotID,
			Sequence:    None,
			MinSequence: None,
			FirstRowID:  None,
		},
		ranges: make([]valueRange, len(spec.Columns)),
	}
}

// Add writes an entry. All must have one SummaryClass.
func (w *Writer) Add(e *Entry) {
	w.file.Files[e.Status]++
	w.file.Rows[e.Status] += e.Rows
	if e.Status != Deleted && e.Sequence != None && (w.file.MinSequence == None || e.Sequence < w.file.MinSequence) {
		w.file.MinSequence = e.Sequence
	}
	for i, value := range e.Partition.Values {
		w.ranges[i].add(value)
	}
	out := w.avro.Record()
	out.Long(int64(e.Status))
	if w.version == 1 {
		out.Long(e.SnapshotID)
	} else {
		out.Present(true)
		out.Long(e.SnapshotID)
		optionalLongs(out, e.Sequence, e.FileSequence)
		out.Long(int64(e.Content))
	}
	out.String(e.Path)
	out.String(e.Format)
	encodePartition(out, w.spec, e.Partition.Values)
	out.Long(e.Rows)
	out.Long(e.Size)
	if w.version == 1 {
		out.Long(v1BlockSize)
	}
	w.addOptional(out, e)
}

func (w *Writer) addOptional(out *avro.Encoder, e *Entry) {
	for metric, raw := range e.Metrics {
		if Metric(metric) == SplitOffsets {
			out.Present(false) // key_metadata
		}
		if out.Present(raw != nil) {
			out.Raw(raw)
		}
	}
	if w.version >= 2 && out.Present(len(e.EqualityIDs) > 0) {
		out.Long(int64(len(e.EqualityIDs)))
		for _, id := range e.EqualityIDs {
			out.Long(int64(id))
		}
		out.Long(0)
	}
	optionalLongs(out, e.SortOrderID)
	if w.version >= 2 && out.Present(e.Target != "") {
		out.String(e.Target)
	}
	if w.version >= 3 {
		optionalLongs(out, e.FirstRowID, e.VectorOffset, e.VectorSize)
	}
}

// Size returns roughly the size of the manifest so far.
func (w *Writer) Size() int64 { return w.avro.Size() }

// Finish returns the manifest, and its description once it is stored at path.
func (w *Writer) Finish(path string) ([]byte, File) {
	data := w.avro.Finish()
	w.file.Path = path
	w.file.Length = int64(len(data))
	w.file.Partitions = []Summary{}
	for i := range w.ranges {
		w.file.Partitions = append(w.file.Partitions, w.ranges[i].summary(&w.spec.Columns[i].Type))
	}
	return data, w.file
}

func optionalLongs(out *avro.Encoder, values ...int64) {
	for _, value := range values {
		if out.Present(value != None) {
			out.Long(value)
		}
	}
}
