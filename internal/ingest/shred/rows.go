package shred

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// Rows are shredded records: a vector for each of parquet.Leaves of the target's fields.
type Rows struct {
	Count   int
	Vectors []*column.Vector
	leaves  []leaf
	// size is about how many bytes the vectors hold.
	size int64
}

func newRows(fields []schema.Field) Rows {
	shapes := parquet.Leaves(fields)
	r := Rows{leaves: make([]leaf, len(shapes))}
	for i, shape := range shapes {
		l := &r.leaves[i]
		l.width = shape.Field.Width()
		l.maxDef = shape.MaxDef
		l.maxRep = shape.MaxRep
		r.Vectors = append(r.Vectors, &l.Vector)
	}
	r.Clear()
	return r
}

// Clear drops all rows. It keeps their memory, unless a large record has swollen it.
func (r *Rows) Clear() {
	const keptBytes = 8 << 20
	r.Count = 0
	for i := range r.leaves {
		l := &r.leaves[i]
		if r.size > keptBytes {
			l.Buffer = column.Buffer{}
		}
		l.Reset(l.width, l.maxDef, l.maxRep)
		l.rows = 0
	}
	r.size = 0
}

// Bytes returns about how much memory the rows take, with those that Truncate has dropped.
func (r *Rows) Bytes() int64 { return r.size }

// Truncate keeps the first count rows, and drops any part of a later one.
func (r *Rows) Truncate(count int) {
	r.Count = count
	for i := range r.leaves {
		r.leaves[i].truncate(count)
	}
}

func (l *leaf) truncate(rows int) {
	entries := rows
	if l.maxRep > 0 {
		for entries = l.Entries; l.rows > rows; entries-- {
			if l.Rep[entries-1] == 0 {
				l.rows--
			}
		}
		l.Rep = l.Rep[:entries]
	}
	values := l.Values
	kept := values.Len() - column.Count(l.Def[entries:], l.maxDef)
	l.Entries = entries
	l.Def = l.Def[:entries]
	if l.width > 0 {
		values.Data = values.Data[:kept*l.width]
	} else if len(values.Offsets) > 0 {
		values.Data = values.Data[:values.Offsets[kept]]
		values.Offsets = values.Offsets[:kept+1]
	}
}

func (l *leaf) addLevels(rep, def uint8) {
	l.AppendNull(rep, def)
	if rep == 0 {
		l.rows++
	}
}

func (l *leaf) addValue(rep uint8, value []byte) {
	l.addLevels(rep, l.maxDef)
	l.Values.Append(value)
}

// addNumber adds a value that is the lowest bytes of a number.
func (l *leaf) addNumber(rep uint8, value uint64) {
	l.addLevels(rep, l.maxDef)
	data := l.Values.Data
	l.Values.Data = binary.LittleEndian.AppendUint64(data, value)[:len(data)+l.width]
}
