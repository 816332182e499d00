package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// filePathColumn is the id of the column of position deletes that names the data file.
const filePathColumn = 2147483546

// Manifest is a decoded manifest. It must not be changed.
type Manifest struct {
	// Live holds the entries that are not Deleted.
	Live   []Entry
	SpecID int
	Length int64
	// Memory is roughly how many bytes it occupies.
	Memory int64
}

// Read decodes the manifest that file describes, and checks it against that description.
func Read(data []byte, file *File, table *metadata.Table) (*Manifest, error) {
	container, err := avro.Read(data)
	if err != nil {
		return nil, err
	}
	m := &Manifest{SpecID: file.SpecID, Length: int64(len(data))}
	if m.SpecID == None {
		// The oldest writers leave this out, and had only spec 0.
		m.SpecID, _ = strconv.Atoi(string(container.Header["partition-spec-id"]))
	}
	spec := table.SpecByID(m.SpecID)
	if spec == nil {
		return nil, fmt.Errorf("its partition spec, %d, is not in the table's metadata", m.SpecID)
	}
	r := entryReader{file: file, nextRowID: file.FirstRowID, partitions: partitionReader{spec: spec}}
	m.Live = make([]Entry, 0, min(container.Count, len(container.Records)/64+1))
	err = container.Each(func(d *avro.Decoder) {
		entry := r.read(d, container.Schema)
		if entry.Status != Deleted {
			m.Live = append(m.Live, entry)
		}
	})
	// Avro cannot tell that a file was cut between two blocks.
	expected := file.Files[Added] + file.Files[Existing]
	if err == nil && file.Counted() && int64(len(m.Live)) < expected {
		err = fmt.Errorf("it lists %d files where the manifest list says %d", len(m.Live), expected)
	}
	m.Memory = int64(cap(container.Records) + len(m.Live)*(int(unsafe.Sizeof(Entry{}))+len(file.Path)))
	return m, err
}

type entryReader struct {
	file       *File
	partitions partitionReader
	nextRowID  int64
}

func (r *entryReader) read(d *avro.Decoder, record *avro.Type) Entry {
	e := NewEntry()
	e.Status = None
	e.SnapshotID = r.file.SnapshotID
	e.Rows = None
	e.Size = None
	d.Fields(record, func(id int, t *avro.Type) bool {
		switch id {
		case 0:
			e.Status = Status(d.Int(t))
		case 1:
			e.SnapshotID = d.Int(t)
		case 3:
			e.Sequence = d.Int(t)
		case 4:
			e.FileSequence = d.Int(t)
		case 2:
			d.Fields(t, func(id int, t *avro.Type) bool { return r.readField(d, &e, id, t) })
		default:
			return false
		}
		return true
	})
	if err := r.complete(&e); err != nil {
		d.Fail(err)
	}
	return e
}

// readField goes by the field ids of the specification, which entrySchema lists with their names.
func (r *entryReader) readField(d *avro.Decoder, e *Entry, id int, t *avro.Type) bool {
	switch id {
	case 134:
		e.Content = Content(d.Int(t))
	case 100:
		e.Path = string(d.Bytes(t))
	case 101:
		e.Format = Parquet
		format := d.Bytes(t)
		if string(format) != Parquet {
			e.Format = strings.ToUpper(string(format))
		}
	case 102:
		e.Partition = r.partitions.read(d, t)
	case 103:
		e.Rows = d.Int(t)
	case 104:
		e.Size = d.Int(t)
	case 131:
		e.Encrypted = len(d.Bytes(t)) > 0
	case 135:
		if d.Expect(t, avro.Array) {
			d.Items(func() { e.EqualityIDs = append(e.EqualityIDs, int32(d.Int(t.Fields[0].Type))) })
		}
	case 140:
		e.SortOrderID = d.Int(t)
	case 142:
		e.FirstRowID = d.Int(t)
	case 143:
		e.Target = string(d.Bytes(t))
	case 144:
		e.VectorOffset = d.Int(t)
	case 145:
		e.VectorSize = d.Int(t)
	default:
		metric := Metric(slices.Index(metricIDs[:], id))
		if metric < 0 || !metric.encodedAs(t) {
			return false
		}
		e.Metrics[metric] = d.Skip(t)
	}
	return true
}

// encodedAs reports whether a writer's type gives the bytes that ours would.
func (m Metric) encodedAs(t *avro.Type) bool {
	switch m {
	case SplitOffsets:
		return t.Kind == avro.Array && t.Fields[0].Type.Kind == avro.Int
	case LowerBounds, UpperBounds:
		return t.MapsIntTo(avro.Bytes)
	}
	return t.MapsIntTo(avro.Int)
}

// complete checks an entry and fills in what it inherits.
func (r *entryReader) complete(e *Entry) error {
	switch {
	case e.Status < Existing || e.Status > Deleted || e.Path == "" || e.Partition == nil || e.Size < 0:
		return errors.New("an entry lacks its status, path, partition or size")
	case e.Status == Deleted:
		return nil
	case e.Content < Data || e.Content > EqualityDeletes || (e.Content == Data) != (r.file.Content == Data):
		return fmt.Errorf("%s has content %d, which does not belong in this manifest", e.Path, e.Content)
	}
	if inherits := e.Status == Added || r.file.Sequence == 0; inherits {
		if e.Sequence == None {
			e.Sequence = r.file.Sequence
		}
		if e.FileSequence == None {
			e.FileSequence = r.file.Sequence
		}
	} else if e.Sequence == None {
		return fmt.Errorf("%s has no sequence number", e.Path)
	}
	if r.nextRowID == None || e.Content != Data {
		e.FirstRowID = None
	} else if e.FirstRowID == None {
		e.FirstRowID = r.nextRowID
		r.nextRowID += e.Rows
	}
	if e.Content == PositionDeletes && e.Target == "" {
		lower := e.Metrics.Bound(LowerBounds, filePathColumn)
		upper := e.Metrics.Bound(UpperBounds, filePathColumn)
		if bytes.Equal(lower, upper) {
			e.Target = string(lower)
		}
	}
	return nil
}
