package column

import "bytes"

// Vector is a run of whole rows of one primitive column. It must not be copied.
type Vector struct {
	// Entries counts levels. For a flat column it is the number of rows.
	Entries int
	// Rep is nil for a flat column. Def is nil if every entry is present.
	Rep, Def []uint8
	// Values holds the present values in order, or a dictionary if Index is not nil.
	Values *Values
	Index  []int32
	// Whole means that the vector is a whole column chunk, so its dictionary was made for these rows alone.
	Whole bool
	// Sole means that all vectors of the column share this dictionary, and that it has no repeats.
	Sole bool
	// Encoding is Parquet's number for the encoding of the page that the values were read from, or 0.
	Encoding int32
	// Block, if set, is Values.Plain() as its file compressed it. It has been decompressed once, so it is sound.
	Block Block
	// Page, if set, is the page that holds these entries, from PageOffset on.
	Page       *Page
	PageOffset int

	view Values
}

// Block is compressed bytes.
type Block struct {
	// Codec is Parquet's number for the compression.
	Codec int32
	Data  []byte
}

// Page is a data page without a dictionary, whose levels and values are stored just as a vector has them.
// It has been decoded once, so it is sound.
type Page struct {
	Block
	// Raw is the block decompressed. ValuesOnly means that the levels are not in it, as in a V2 page.
	Raw        []byte
	ValuesOnly bool
	// Encoding is Parquet's number for the encoding of the values.
	Encoding       int32
	Entries        int
	MaxDef, MaxRep uint8
	// Stamp differs between any two pages.
	Stamp uint64
}

// Restamp marks the page as a new one.
func (p *Page) Restamp() { p.Stamp = NewStamp() }

// UnreadPage is a V1 page of PLAIN values outside any list, which has not been decompressed.
type UnreadPage struct {
	Block
	RawSize, Rows, Nulls int
	MaxDef               uint8
	// Min and Max are its least and its greatest value. Those of byte arrays may be cut short, and only enclose them.
	Min, Max []byte
}

// Present returns the number of non-null values.
func (v *Vector) Present() int {
	if v.Index != nil {
		return len(v.Index)
	}
	return v.Values.Len()
}

// Value returns the k-th non-null value.
func (v *Vector) Value(k int) []byte {
	if v.Index != nil {
		k = int(v.Index[k])
	}
	return v.Values.At(k)
}

// PlainSize returns the bytes that the present values take without a dictionary.
func (v *Vector) PlainSize() int {
	if v.Values.Width > 0 {
		return v.Present() * v.Values.Width
	}
	if v.Index == nil {
		return len(v.Values.Plain())
	}
	size := 0
	offsets := v.Values.Offsets
	for _, at := range v.Index {
		size += int(offsets[at+1] - offsets[at])
	}
	return size
}

// Sound reports whether the levels and values agree with each other and with a column.
func (v *Vector) Sound(width int, maxDef, maxRep uint8) bool {
	present := v.Entries
	if v.Def != nil {
		present = Count(v.Def, maxDef)
	}
	valuesFit := present == v.Present() && (present == 0 || v.Values.Width == width)
	defsFit := v.Def == nil || len(v.Def) == v.Entries
	repsFit := len(v.Rep) == v.Entries*Is(maxRep > 0) && (len(v.Rep) == 0 || v.Rep[0] == 0)
	return valuesFit && defsFit && repsFit
}

// Rows returns the number of rows.
func (v *Vector) Rows() int {
	if v.Rep == nil {
		return v.Entries
	}
	return Count(v.Rep, 0)
}

// Count returns how many levels equal level.
func Count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }

// EntriesOf returns how many entries come before the start of the given row.
func (v *Vector) EntriesOf(row int) int {
	if v.Rep == nil {
		return min(row, v.Entries)
	}
	// The next n entries start at most n rows, so they can be skipped by a count, which is quicker than a loop.
	passed := 0
	for row > 16 && passed+row <= len(v.Rep) {
		skipped := v.Rep[passed : passed+row]
		passed += len(skipped)
		row -= Count(skipped, 0)
	}
	for i, rep := range v.Rep[passed:] {
		row -= Is(rep == 0)
		if row < 0 {
			return passed + i
		}
	}
	return v.Entries
}

// Set makes v a view of src.
func (v *Vector) Set(src *Vector) {
	*v = *src
	if src.Values == &src.view {
		v.Values = &v.view
	}
}

// Take moves the first entries of v into head. Neither copies any data.
func (v *Vector) Take(head *Vector, entries int, maxDef uint8) {
	head.Set(v)
	head.Entries = entries
	v.Entries -= entries
	v.PageOffset += entries
	if v.Entries == 0 {
		return
	}
	head.Whole = false
	v.Whole = false
	present := entries
	if v.Def != nil {
		head.Def = v.Def[:entries]
		v.Def = v.Def[entries:]
		present = Count(head.Def, maxDef)
	}
	if v.Rep != nil {
		head.Rep = v.Rep[:entries]
		v.Rep = v.Rep[entries:]
	}
	if v.Index != nil {
		head.Index = v.Index[:present]
		v.Index = v.Index[present:]
		return
	}
	// Block holds the uncut values, so neither part keeps it.
	head.Block = Block{}
	v.Block = Block{}
	head.view = v.Values.Slice(0, present)
	head.Values = &head.view
	v.view = v.Values.Slice(present, v.Values.Len())
	v.Values = &v.view
}

// Buffer is a Vector that owns its memory. It has no Index, and always has Def.
type Buffer struct {
	Vector
	values         Values
	maxDef, maxRep uint8
}

// Reset empties the buffer for a column with the given width and levels.
func (b *Buffer) Reset(width int, maxDef, maxRep uint8) {
	b.values.Reset(width)
	b.maxDef = maxDef
	b.maxRep = maxRep
	b.Vector = Vector{Rep: b.Rep[:0], Def: b.Def[:0], Values: &b.values}
	if maxRep == 0 {
		b.Rep = nil
	}
}

// Append adds a copy of v.
func (b *Buffer) Append(v *Vector) {
	b.AppendLevels(v)
	if v.Index != nil {
		b.values.Gather(v.Values, v.Index)
	} else {
		b.values.AppendAll(v.Values)
	}
}

// AppendLevels adds v without its values, for a caller that keeps them elsewhere.
func (b *Buffer) AppendLevels(v *Vector) {
	b.Entries += v.Entries
	if b.maxRep > 0 {
		b.Rep = append(b.Rep, v.Rep...)
	}
	if v.Def == nil {
		Fill(Extend(&b.Def, v.Entries), b.maxDef)
	} else {
		b.Def = append(b.Def, v.Def...)
	}
}

// AppendNull adds an entry with no value: a null or an empty list at level def.
func (b *Buffer) AppendNull(rep, def uint8) {
	b.Entries++
	b.Def = append(b.Def, def)
	if b.maxRep > 0 {
		b.Rep = append(b.Rep, rep)
	}
}

// AppendValue adds a present value.
func (b *Buffer) AppendValue(rep uint8, value []byte) {
	b.AppendNull(rep, b.maxDef)
	b.values.Append(value)
}
