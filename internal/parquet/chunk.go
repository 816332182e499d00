package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/codec"
)

// Encodings is a set of encodings.
type Encodings uint16

// With returns the set and one more. An encoding that we do not know is left out.
func (s Encodings) With(e format.Encoding) Encodings { return s | 1<<uint32(e) }

// Has reports whether an encoding is in the set.
func (s Encodings) Has(e format.Encoding) bool { return s&(1<<uint32(e)) != 0 }

// HasDictionary reports whether the set has either name for the dictionary encoding.
func (s Encodings) HasDictionary() bool { return s.Has(format.RLEDictionary) || s.Has(plainDictionary) }

// ChunkInfo is what a footer says of one column of one row group. None of it is checked against the pages.
type ChunkInfo struct {
	Codec codec.Codec
	// Encodings are those of the levels as well as of the values.
	Encodings Encodings
	// Bytes is the chunk's size in the file, and RawBytes its size once decompressed.
	Entries, Bytes, RawBytes int64
}

// Chunk describes the chunk that holds a leaf in a row group with rows. It reports false if the file lacks the leaf.
func (b *Binding) Chunk(f *File, rowGroup, leaf int) (ChunkInfo, bool) {
	s := &b.sources[leaf]
	if s.missing {
		return ChunkInfo{}, false
	}
	c := &f.RowGroups[rowGroup].chunks[s.column]
	return ChunkInfo{Codec: c.codec, Encodings: c.encodings, Entries: c.entries, Bytes: c.size, RawBytes: c.rawSize}, true
}

// Pages are a column chunk outside any file, with the levels of the standard layout and values of the leaf's type.
type Pages struct {
	Leaf     *Leaf
	Physical format.Type
	// Width is that of a stored value, or 0.
	Width         int
	Codec         codec.Codec
	Rows, Entries int64
	Data          []byte
}

// Cursor starts to read the pages.
func (p Pages) Cursor() (*Cursor, error) {
	size := int64(len(p.Data))
	group := RowGroup{Rows: p.Rows, Bytes: size, chunks: []chunk{{codec: p.Codec, entries: p.Entries, size: size}}}
	f := &File{Path: "a new column chunk", Rows: p.Rows, RowGroups: []RowGroup{group}, size: size, tail: p.Data}
	stored := storedColumn{
		logical:  p.Leaf.Field.Type,
		physical: p.Physical,
		width:    p.Width,
		maxDef:   p.Leaf.MaxDef,
		maxRep:   p.Leaf.MaxRep,
		leastDef: make([]uint8, p.Leaf.MaxRep+1),
	}
	convert, err := newConverter(&stored, &p.Leaf.Field.Type)
	if err != nil {
		return nil, err
	}
	binding := &Binding{sources: []source{{stored: stored, convert: convert, sameDefs: true}}}
	c := new(Cursor)
	c.Reset(&Projection{Leaves: []Leaf{*p.Leaf}}, binding, f, 0, 0)
	return c, nil
}
