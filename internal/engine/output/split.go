package output

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
)

// splitter is the scratch memory for dividing a batch of rows by their partition values.
type splitter struct {
	// keys has the distinct keys, and groups gives each row's position in it.
	// A key is the partition values, each after its length plus one, or 0 for null.
	keys   column.Values
	groups []int32
	// packs has the rows of each key.
	packs [][]byte

	numbering          column.Dictionary
	values, longerKeys column.Values
	ids, valueIDs      []int32
	pairs              []uint64
	order, ends        []int32
	picker             sorting.Picker
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// group sets the keys and groups of some rows.
func (s *splitter) group(p *partitioned, columns []*column.Vector, rows int) {
	s.keys.Reset(0)
	s.keys.Append(nil)
	s.groups = column.Resize(s.groups, rows)
	clear(s.groups)
	for i, leaf := range p.sources {
		s.values.Reset(0)
		s.ids = column.Resize(s.ids, rows)
		if leaf < 0 {
			s.values.Append(nullValue)
			clear(s.ids)
		} else {
			s.numberValues(&p.columns[i], &p.leaves[leaf], columns[leaf])
		}
		s.extendKeys()
	}
}

var nullValue = []byte{0}

// numberValues sets values to the partition values of one column as keys spell them, and ids to each row's.
// A transform is applied once to each distinct value.
func (s *splitter) numberValues(c *table.PartitionColumn, leaf *parquet.Leaf, v *column.Vector) {
	s.numbering.Reset(leaf.Field.Width())
	s.valueIDs = column.Resize(s.valueIDs, v.Present())
	s.numbering.Encode(s.valueIDs, v)
	distinct := &s.numbering.Values
	// numbers gives the position in values for each distinct value. Neighbours often have the same.
	numbers := make([]int32, distinct.Len())
	s.values.Append(nullValue)
	var spelled []byte
	for id := range numbers {
		spelled = appendPartitionValue(spelled[:0], c, leaf, distinct.At(id))
		if !bytes.Equal(spelled, s.values.At(s.values.Len()-1)) {
			s.values.Append(spelled)
		}
		numbers[id] = int32(s.values.Len() - 1)
	}
	if len(s.valueIDs) == len(s.ids) {
		column.Pick(s.ids, numbers, s.valueIDs)
		return
	}
	clear(s.ids)
	present := 0
	for row, def := range v.Def {
		if def == leaf.MaxDef {
			s.ids[row] = numbers[s.valueIDs[present]]
			present++
		}
	}
}

func appendPartitionValue(dst []byte, c *table.PartitionColumn, leaf *parquet.Leaf, value []byte) []byte {
	if c.Apply != nil {
		var scratch [16]byte
		decoded, _ := leaf.Field.Decode(value) // It fails only on a wrong width, which a column cannot hold.
		decoded = c.Apply(decoded)
		if decoded == nil {
			return append(dst, nullValue...)
		}
		value = c.Encode(scratch[:0], decoded)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
}

// extendKeys adds each row's value to its key.
func (s *splitter) extendKeys() {
	s.pairs = column.Resize(s.pairs, len(s.groups))
	for row, group := range s.groups {
		s.pairs[row] = uint64(group)<<32 | uint64(s.ids[row])
	}
	s.numbering.Reset(8)
	pairs := column.Values{Width: 8, Data: unsafecast.Slice[byte](s.pairs)}
	s.numbering.Encode(s.ids, &column.Vector{Values: &pairs})
	s.longerKeys.Reset(0)
	var key []byte
	for _, pair := range unsafecast.Slice[uint64](s.numbering.Values.Data) {
		key = append(key[:0], s.keys.At(int(pair>>32))...)
		key = append(key, s.values.At(int(uint32(pair)))...)
		s.longerKeys.Append(key)
	}
	// Different source values may have given the same key.
	numbers := make([]int32, s.longerKeys.Len())
	s.numbering.Reset(0)
	s.numbering.Encode(numbers, &column.Vector{Values: &s.longerKeys})
	s.keys.Reset(0)
	s.keys.AppendAll(&s.numbering.Values)
	column.Pick(s.groups, numbers, s.ids)
}

// pack sets the packs of the rows that were grouped, which take about size bytes. They are the caller's.
func (s *splitter) pack(leaves []parquet.Leaf, columns []*column.Vector, size int) {
	s.sortByGroup()
	s.packs = column.Resize(s.packs, s.keys.Len())
	for group := range s.packs {
		rows := len(s.rowsOf(group))
		share := int(int64(size) * int64(rows) / int64(len(s.groups)))
		s.packs[group] = newPack(rows, share+share/32)
	}
	for i, v := range columns {
		if len(s.packs) == 1 {
			s.packs[0] = appendLeaf(s.packs[0], v)
			continue
		}
		s.picker.Set(&leaves[i], v)
		for group := range s.packs {
			s.packs[group] = appendLeaf(s.packs[group], s.picker.Pick(s.rowsOf(group)))
		}
	}
}

// sortByGroup sets order to the rows group by group, and ends to where each group ends in it.
func (s *splitter) sortByGroup() {
	s.order = column.Resize(s.order, len(s.groups))
	s.ends = column.Resize(s.ends, s.keys.Len())
	next := s.ends
	clear(next)
	for _, group := range s.groups {
		next[group]++
	}
	start := int32(0)
	for group, count := range next {
		next[group] = start
		start += count
	}
	for row, group := range s.groups {
		s.order[next[group]] = int32(row)
		next[group]++
	}
}

func (s *splitter) rowsOf(group int) []int32 {
	if group == 0 {
		return s.order[:s.ends[0]]
	}
	return s.order[s.ends[group-1]:s.ends[group]]
}
