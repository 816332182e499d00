package writer

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet"
)

// File writes row groups and then a footer. One goroutine may use it while another uses its Encoder.
type File struct {
	out io.Writer
	// Of the encoder, only what never changes is read.
	encoder *Encoder

	size, rows int64
	groups     []format.RowGroup
	chunks     [][]*chunkSummary
	totals     []StatsBuilder
}

// Summary describes a complete file.
type Summary struct {
	Size, Rows      int64
	RowGroupOffsets []int64
	// Columns has an entry for each leaf.
	Columns []Stats
}

// NewFile returns a file for row groups of the encoder. It writes nothing yet.
func NewFile(out io.Writer, encoder *Encoder) *File {
	return &File{out: out, encoder: encoder, totals: make([]StatsBuilder, len(encoder.leaves))}
}

func (f *File) write(pieces ...[]byte) error {
	for _, piece := range pieces {
		if len(piece) == 0 {
			continue
		}
		if _, err := f.out.Write(piece); err != nil {
			return err
		}
		f.size += int64(len(piece))
	}
	return nil
}

func (f *File) begin() error {
	if f.size > 0 {
		return nil
	}
	return f.write([]byte(parquet.Magic))
}

// WriteRowGroup writes a row group, which cannot be used afterwards.
func (f *File) WriteRowGroup(g *RowGroup) error {
	for _, part := range g.stored() {
		if err := f.writeRowGroup(part); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) writeRowGroup(g *RowGroup) error {
	if err := f.begin(); err != nil {
		return err
	}
	group := format.RowGroup{NumRows: g.Rows, FileOffset: f.size, Ordinal: int16(len(f.groups))}
	summaries := make([]*chunkSummary, len(g.chunks))
	for leaf, chunk := range g.chunks {
		summary, err := f.writeChunk(leaf, chunk, g.Rows)
		if err != nil {
			return err
		}
		summaries[leaf] = summary
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: summary.ColumnMetaData})
		group.TotalByteSize += summary.TotalUncompressedSize
		group.TotalCompressedSize += summary.TotalCompressedSize
	}
	for leaf, chunk := range g.chunks {
		if chunk.bloom == nil {
			continue
		}
		header, err := bloomHeader(chunk.bloom)
		if err != nil {
			return err
		}
		metadata := &group.Columns[leaf].MetaData
		metadata.BloomFilterOffset = f.size
		metadata.BloomFilterLength = int32(len(header) + len(chunk.bloom.Bytes()))
		if err := f.write(header, chunk.bloom.Bytes()); err != nil {
			return err
		}
	}
	f.groups = append(f.groups, group)
	f.chunks = append(f.chunks, summaries)
	f.rows += g.Rows
	return nil
}

func (f *File) writeChunk(leaf int, chunk *encodedChunk, rows int64) (*chunkSummary, error) {
	defer chunk.release()
	e := f.encoder
	kind := &e.leaves[leaf].Field.Type
	summary := e.summarize(leaf, chunk, f.size)
	if summary.rows != rows {
		return nil, fmt.Errorf("column %v would hold %d rows instead of %d", e.leaves[leaf].Path, summary.rows, rows)
	}
	for _, p := range chunk.pages {
		if err := f.write(p.data, p.blocks); err != nil {
			return nil, err
		}
		// The next row group is being built meanwhile, and can use the memory at once.
		p.release()
	}
	total := &f.totals[leaf]
	total.bounds.merge(kind, &chunk.bounds)
	total.values += summary.NumValues
	total.nulls += summary.Statistics.NullCount
	total.bytes += summary.TotalCompressedSize
	return summary, nil
}

// Close writes the page indexes, and a footer with the given keys. It does not close the io.Writer.
func (f *File) Close(keyValues map[string]string) (Summary, error) {
	if err := f.begin(); err != nil {
		return Summary{}, err
	}
	tail := &fileTail{offset: f.size}
	f.eachChunk(func(entry *format.ColumnChunk, chunk *chunkSummary) {
		if chunk.ranges != nil {
			entry.ColumnIndexOffset, entry.ColumnIndexLength = tail.add(chunk.ranges)
		}
	})
	f.eachChunk(func(entry *format.ColumnChunk, chunk *chunkSummary) {
		entry.OffsetIndexOffset, entry.OffsetIndexLength = tail.add(&chunk.offsets)
	})
	_, footerLength := tail.add(f.footer(keyValues))
	if tail.err != nil {
		return Summary{}, tail.err
	}
	data := binary.LittleEndian.AppendUint32(tail.data, uint32(footerLength))
	if err := f.write(append(data, parquet.Magic...)); err != nil {
		return Summary{}, err
	}
	summary := Summary{Size: f.size, Rows: f.rows}
	for _, group := range f.groups {
		summary.RowGroupOffsets = append(summary.RowGroupOffsets, group.FileOffset)
	}
	for i := range f.totals {
		summary.Columns = append(summary.Columns, f.totals[i].Stats())
	}
	return summary, nil
}

func (f *File) footer(keyValues map[string]string) *format.FileMetaData {
	footer := &format.FileMetaData{
		Version:   1,
		Schema:    f.encoder.schema.elements,
		NumRows:   f.rows,
		RowGroups: f.groups,
		CreatedBy: f.encoder.options.CreatedBy,
	}
	for _, key := range slices.Sorted(maps.Keys(keyValues)) {
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: key, Value: keyValues[key]})
	}
	for range f.encoder.leaves {
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	return footer
}

func (f *File) eachChunk(visit func(*format.ColumnChunk, *chunkSummary)) {
	for g, chunks := range f.chunks {
		for i, chunk := range chunks {
			visit(&f.groups[g].Columns[i], chunk)
		}
	}
}

// fileTail collects the Thrift structures that end a file, from offset on.
type fileTail struct {
	offset int64
	data   []byte
	err    error
}

// add returns where in the file the structure will be.
func (t *fileTail) add(structure any) (offset int64, length int32) {
	encoded, err := marshal(structure)
	if err != nil {
		t.err = err
	}
	offset = t.offset + int64(len(t.data))
	t.data = append(t.data, encoded...)
	return offset, int32(len(encoded))
}
