package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/deletes"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	puffinMagic = "PFA1"
	// rowPositionColumn is the id of the metadata column _pos, which a vector's blob names as its field.
	rowPositionColumn = 2147483645
	positionBatch     = 1 << 14
)

// positionalDeletes writes the deleted rows of the inputs for their copies, since the old deletes name the old paths.
func (r *reversal) positionalDeletes(ctx context.Context, s *snapshot) ([]manifest.Entry, error) {
	if r.positionsVersion == s.Version {
		return r.positions, nil
	}
	inputs := slices.DeleteFunc(slices.Clone(r.inputs), func(f *oldFile) bool { return f.deleted.IsEmpty() })
	entries := make([]manifest.Entry, len(inputs))
	err := s.inParallel(ctx, len(inputs), func(ctx context.Context, i int) error {
		file, err := s.newDeleteFile(s.spelled(inputs[i].copy), inputs[i].Partition, inputs[i].deleted)
		if err != nil {
			return err
		}
		entries[i] = file.Entry
		path := store.LocalPath(file.Path)
		r.files.Wrote(path, file.Size)
		return store.WriteAll(ctx, s.store, path, file.content)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: cannot write the deletes of the old files: %w", s.owner.name, err)
	}
	r.positions = entries
	r.positionsVersion = s.Version
	return entries, nil
}

// deleteFile is a file of deletes that is yet to be written.
type deleteFile struct {
	manifest.Entry
	content []byte
}

// newDeleteFile deletes rows of the data file at target, in the form that the table's format version takes.
func (s *snapshot) newDeleteFile(
	target string, partition *metadata.Partition, deleted *roaring64.Bitmap,
) (*deleteFile, error) {
	e := &deleteFile{Entry: manifest.NewEntry()}
	e.Content = manifest.PositionDeletes
	e.Partition = partition
	e.Target = target
	e.Rows = int64(deleted.GetCardinality())
	if s.Version >= 3 {
		return e, s.fillWithVector(e, deleted)
	}
	return e, s.fillWithPositions(e, deleted)
}

// fillWithVector makes it a Puffin file with one deletion vector.
func (s *snapshot) fillWithVector(e *deleteFile, deleted *roaring64.Bitmap) error {
	vector, err := deletes.EncodeVector(deleted)
	if err != nil {
		return err
	}
	e.VectorOffset = int64(len(puffinMagic))
	e.VectorSize = int64(len(vector))
	footer := metadata.JSON(map[string]any{"blobs": []map[string]any{{
		"type": "deletion-vector-v1", "fields": []int{rowPositionColumn}, "snapshot-id": -1, "sequence-number": -1,
		"offset": e.VectorOffset, "length": e.VectorSize,
		"properties": map[string]string{
			"referenced-data-file": e.Target, "cardinality": strconv.FormatInt(e.Rows, 10),
		},
	}}})
	data := slices.Concat([]byte(puffinMagic), vector, []byte(puffinMagic), footer)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(footer)))
	data = binary.LittleEndian.AppendUint32(data, 0) // No flags: the footer is not compressed.
	data = append(data, puffinMagic...)

	path := store.Join(s.partition(e.Partition).Dir, "00000-0-"+uuid.NewString()+"-00001-deletes.puffin")
	e.Path = s.spelled(path)
	e.Format = manifest.Puffin
	e.Size = int64(len(data))
	e.content = data
	return nil
}

// fillWithPositions makes it a Parquet file of position deletes.
func (s *snapshot) fillWithPositions(e *deleteFile, deleted *roaring64.Bitmap) error {
	fields := deletes.PositionFields()
	for i := range fields {
		fields[i].Required = true
	}
	compression, err := codec.Parse(cmp.Or(s.newRowsLayout().Codec, "snappy"))
	if err != nil {
		return err
	}
	data, err := encodePositions(writer.Options{Fields: fields, Codec: compression}, e.Target, deleted)
	if err != nil {
		return err
	}
	path := store.Join(s.partition(e.Partition).Dir, writer.FileName(compression))
	e.Path = s.spelled(path)
	e.Format = manifest.Parquet
	e.Size = int64(len(data))
	// Older readers learn from the bounds that the deletes are of one file.
	var bounds manifest.MetricsBuilder
	bounds.Bound(manifest.LowerBounds, fields[0].ID, []byte(e.Target))
	bounds.Bound(manifest.UpperBounds, fields[0].ID, []byte(e.Target))
	e.Metrics = bounds.Metrics()
	e.content = data
	return nil
}

// encodePositions returns a Parquet file that deletes rows from the file at targetPath.
func encodePositions(options writer.Options, targetPath string, deleted *roaring64.Bitmap) ([]byte, error) {
	var file bytes.Buffer
	w, err := writer.New(&file, options)
	if err != nil {
		return nil, err
	}
	target := &column.Values{}
	target.Append([]byte(targetPath))
	batch := make([]uint64, min(deleted.GetCardinality(), positionBatch))
	rows := deleted.ManyIterator()
	for n := rows.NextMany(batch); n > 0; n = rows.NextMany(batch) {
		positions := &column.Values{Width: 8}
		for _, position := range batch[:n] {
			positions.Data = binary.LittleEndian.AppendUint64(positions.Data, position)
		}
		columns := []*column.Vector{
			{Entries: n, Values: target, Index: make([]int32, n)},
			{Entries: n, Values: positions},
		}
		if err := w.Write(columns, n); err != nil {
			return nil, err
		}
	}
	_, err = w.Close()
	return file.Bytes(), err
}
