package manifest

import (
	"errors"
	"strconv"

	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// File describes a manifest, as a manifest list does.
type File struct {
	Path    string
	Length  int64
	SpecID  int
	Content Content
	// SnapshotID and Sequence are those of the snapshot that added the manifest.
	SnapshotID  int64
	Sequence    int64
	MinSequence int64
	// Files and Rows are counts by Status. Version 1 may leave them None.
	Files, Rows [3]int64
	Partitions  []Summary
	Encrypted   bool
	FirstRowID  int64
}

// Summary is the range of one partition field's values in a manifest.
type Summary struct {
	Null, NaN    bool
	Lower, Upper []byte
}

// Uncounted describes a manifest of which only the path is known.
func Uncounted(path string, snapshotID int64) File {
	unknown := [3]int64{None, None, None}
	return File{Path: path, SpecID: None, SnapshotID: snapshotID, Files: unknown, Rows: unknown, FirstRowID: None}
}

// Counted reports whether the counts of live files and rows are known.
func (f *File) Counted() bool {
	return min(f.Files[Added], f.Files[Existing], f.Rows[Added], f.Rows[Existing]) >= 0
}

// Empty reports whether the manifest is known to list no live file.
func (f *File) Empty() bool { return f.Files[Added] == 0 && f.Files[Existing] == 0 }

// ReadList decodes the manifest list of a snapshot.
func ReadList(data []byte, snapshotID int64) ([]File, error) {
	container, err := avro.Read(data)
	if err != nil {
		return nil, err
	}
	var files []File
	err = container.Each(func(d *avro.Decoder) {
		file := Uncounted("", snapshotID)
		d.Fields(container.Schema, func(id int, t *avro.Type) bool { return file.readField(d, id, t) })
		if file.Path == "" || file.SpecID < 0 || file.Content != Data && file.Content != PositionDeletes {
			d.Fail(errors.New("an entry lacks its path, partition spec or content"))
		}
		files = append(files, file)
	})
	return files, err
}

// readField goes by the field ids of the specification, which listSchema lists with their names.
func (f *File) readField(d *avro.Decoder, id int, t *avro.Type) bool {
	switch id {
	case 500:
		f.Path = string(d.Bytes(t))
	case 501:
		f.Length = d.Int(t)
	case 502:
		f.SpecID = int(d.Int(t))
	case 517:
		f.Content = Content(d.Int(t))
	case 515:
		f.Sequence = d.Int(t)
	case 516:
		f.MinSequence = d.Int(t)
	case 503:
		f.SnapshotID = d.Int(t)
	case 504, 505, 506:
		f.Files[listedStatuses[id-504]] = d.Int(t)
	case 512, 513, 514:
		f.Rows[listedStatuses[id-512]] = d.Int(t)
	case 507:
		f.Partitions = []Summary{}
		if d.Expect(t, avro.Array) {
			d.Items(func() { f.Partitions = append(f.Partitions, readSummary(d, d.Branch(t.Fields[0].Type))) })
		}
	case 519:
		f.Encrypted = len(d.Bytes(t)) > 0
	case 520:
		f.FirstRowID = d.Int(t)
	default:
		return false
	}
	return true
}

// listedStatuses is the order in which a manifest list gives its counts.
var listedStatuses = [...]Status{Added, Existing, Deleted}

func readSummary(d *avro.Decoder, record *avro.Type) Summary {
	summary := Summary{Null: true, NaN: true}
	d.Fields(record, func(id int, t *avro.Type) bool {
		switch id {
		case 509:
			summary.Null = d.Value(t) != false
		case 518:
			summary.NaN = d.Value(t) != false
		case 510:
			summary.Lower = d.Bytes(t)
		case 511:
			summary.Upper = d.Bytes(t)
		default:
			return false
		}
		return true
	})
	return summary
}

// WriteList encodes the manifest list of a snapshot. The files must be Counted.
func WriteList(version int, snapshot *metadata.Snapshot, files []File) []byte {
	header := map[string]string{
		"format-version": strconv.Itoa(version), "snapshot-id": strconv.FormatInt(snapshot.ID, 10),
		"parent-snapshot-id": string(metadata.JSON(snapshot.Parent)),
	}
	if version >= 2 {
		header["sequence-number"] = strconv.FormatInt(snapshot.Sequence, 10)
	}
	if version >= 3 {
		header["first-row-id"] = strconv.FormatInt(*snapshot.FirstRowID, 10)
	}
	w := avro.NewWriter(listSchema(version), header)
	for i := range files {
		files[i].encode(w.Record(), version)
	}
	return w.Finish()
}

func (f *File) encode(out *avro.Encoder, version int) {
	out.String(f.Path)
	out.Long(f.Length)
	out.Long(int64(f.SpecID))
	if version >= 2 {
		out.Long(int64(f.Content))
		out.Long(f.Sequence)
		out.Long(f.MinSequence)
	}
	out.Long(f.SnapshotID)
	for _, counts := range [][3]int64{f.Files, f.Rows} {
		for _, status := range listedStatuses {
			if version == 1 {
				out.Present(true)
			}
			out.Long(max(0, counts[status]))
		}
	}
	if out.Present(f.Partitions != nil) {
		encodeSummaries(out, f.Partitions)
	}
	out.Present(false) // key_metadata
	if version >= 3 {
		optionalLongs(out, f.FirstRowID)
	}
}

func encodeSummaries(out *avro.Encoder, summaries []Summary) {
	if len(summaries) > 0 {
		out.Long(int64(len(summaries)))
	}
	for _, summary := range summaries {
		out.Bool(summary.Null)
		out.Present(true)
		out.Bool(summary.NaN)
		for _, bound := range [][]byte{summary.Lower, summary.Upper} {
			if out.Present(bound != nil) {
				out.String(string(bound))
			}
		}
	}
	out.Long(0)
}
