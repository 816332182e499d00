package rewrite

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// outputFile lays out one Parquet file. Its methods say what to write, and the caller writes it.
type outputFile struct {
	table.NewFile
	sink   store.Writer
	leaves []parquet.Leaf
	schema *fileSchema
	codec  codec.Codec

	groups []format.RowGroup
	chunks [][]*chunkSummary
	totals []columnTotals
}

// columnTotals are the statistics of one column over a whole file.
type columnTotals struct {
	bounds                bounds
	values, nulls, stored int64
}

// begin returns the first bytes of the file.
func (o *outputFile) begin() []byte {
	o.totals = make([]columnTotals, len(o.leaves))
	return []byte(parquet.Magic)
}

// addRowGroup returns the bytes to write next, which are from the pool.
func (o *outputFile) addRowGroup(columns []encodedChunk, rows int64) (pieces [][]byte, err error) {
	if o.Size == 0 {
		pieces = [][]byte{o.begin()}
		o.Size = int64(len(parquet.Magic))
	}
	group := format.RowGroup{NumRows: rows, FileOffset: o.Size, Ordinal: int16(len(o.groups))}
	chunks := make([]*chunkSummary, len(columns))
	for i := range columns {
		kind := &o.leaves[i].Field.Type
		pages := columns[i].pages
		chunk, err := summarize(kind, &columns[i], o.Size)
		if err != nil {
			return nil, err
		}
		if chunk.rows != rows {
			return nil, fmt.Errorf("column %v of %s would hold %d rows instead of %d",
				o.leaves[i].Path, o.Path, chunk.rows, rows)
		}
		chunk.Type = o.schema.leaf(i).Type.V
		chunk.PathInSchema = o.schema.paths[i]
		chunk.Codec = o.codec
		for _, p := range pages {
			pieces = append(pieces, p.data, p.blocks)
		}
		chunks[i] = chunk
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk.ColumnMetaData})
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
		o.Size += chunk.TotalCompressedSize
		total := &o.totals[i]
		total.bounds.merge(kind, &columns[i].bounds)
		total.values += chunk.NumValues
		total.nulls += chunk.Statistics.NullCount
		total.stored += chunk.TotalCompressedSize
	}
	for i, chunk := range columns {
		if metadata := &group.Columns[i].MetaData; chunk.bloom != nil {
			metadata.BloomFilterOffset = o.Size
			metadata.BloomFilterLength = int32(len(chunk.bloom))
			pieces = append(pieces, chunk.bloom)
			o.Size += int64(len(chunk.bloom))
		}
	}
	o.groups = append(o.groups, group)
	o.chunks = append(o.chunks, chunks)
	o.Rows += rows
	o.RowGroupOffsets = append(o.RowGroupOffsets, group.FileOffset)
	return pieces, nil
}

// finish returns the page indexes and the footer.
func (o *outputFile) finish(createdBy string, keyValues map[string]string) (tail []byte, err error) {
	if o.Size == 0 {
		tail = o.begin()
	}
	place := func(index any) (offset int64, length int32) {
		encoded, problem := marshal(index)
		if problem != nil {
			err = problem
		}
		tail = append(tail, encoded...)
		return o.Size + int64(len(tail)-len(encoded)), int32(len(encoded))
	}
	o.eachChunk(func(entry *format.ColumnChunk, chunk *chunkSummary) {
		if chunk.ranges != nil {
			entry.ColumnIndexOffset, entry.ColumnIndexLength = place(chunk.ranges)
		}
	})
	o.eachChunk(func(entry *format.ColumnChunk, chunk *chunkSummary) {
		entry.OffsetIndexOffset, entry.OffsetIndexLength = place(&chunk.offsets)
	})
	footer := format.FileMetaData{
		Version:   1,
		Schema:    o.schema.elements,
		NumRows:   o.Rows,
		RowGroups: o.groups,
		CreatedBy: createdBy,
	}
	for _, key := range slices.Sorted(maps.Keys(keyValues)) {
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: key, Value: keyValues[key]})
	}
	for range o.leaves {
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	_, length := place(&footer)
	tail = append(binary.LittleEndian.AppendUint32(tail, uint32(length)), parquet.Magic...)
	o.Size += int64(len(tail))
	o.Columns = describeColumns(o.leaves, o.totals, calendarOf(keyValues))
	return tail, err
}

func (o *outputFile) eachChunk(visit func(*format.ColumnChunk, *chunkSummary)) {
	for g, chunks := range o.chunks {
		for i, chunk := range chunks {
			visit(&o.groups[g].Columns[i], chunk)
		}
	}
}

func (o *outputFile) write(pieces [][]byte) error {
	for _, piece := range pieces {
		if _, err := o.sink.Write(piece); err != nil {
			return fmt.Errorf("cannot write %s: %w", o.Path, err)
		}
		pool.Put(piece)
	}
	return nil
}

func describeColumns(leaves []parquet.Leaf, totals []columnTotals, c calendar) []table.ColumnStats {
	columns := make([]table.ColumnStats, len(leaves))
	for i, total := range totals {
		leaf := &leaves[i]
		columns[i] = table.ColumnStats{Path: leaf.Path, ID: leaf.Field.ID, Type: leaf.Field.Type, Repeated: !leaf.Flat(),
			Values: total.values, Nulls: total.nulls, NaNs: total.bounds.nans, Bytes: total.stored}
		// Readers shift ancient values of a legacy file, so the stored ones bound nothing.
		if !total.bounds.known || !c.legacy() || !ancient(&leaf.Field.Type, total.bounds.min) {
			columns[i].Min, columns[i].Max = total.bounds.ends()
		}
	}
	return columns
}
