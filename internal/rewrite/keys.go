package rewrite

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/pool"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// keyColumn is a sort key, found among the leaves.
type keyColumn struct {
	table.SortKey
	leaf int
}

// findKeys resolves an order's columns. A struct stands for its fields, in order.
func findKeys(order table.Order, fields []schema.Field, leaves []parquet.Leaf) (keys []keyColumn, err error) {
	for _, key := range order.Keys {
		name, field := strings.Join(key.Path, "."), schema.Find(fields, key.Path)
		if field == nil {
			return nil, failure.Usagef("cannot order by %s: the data files have no such column", name)
		}
		for i := range leaves {
			if !slices.Contains(leaves[i].Steps, field) {
				continue
			}
			if kind := &leaves[i].Field.Type; !leaves[i].Flat() || !ordered(kind) && kind.Kind != schema.Timestamp {
				return nil, failure.Usagef("cannot order by %s: values of type %s have no order", name, field.Describe())
			}
			keys = append(keys, keyColumn{key, i})
		}
	}
	return keys, nil
}

// appendComparable appends a value so that bytes compare as Spark compares
// values. No result is a prefix of another, so keys can be put end to end.
func appendComparable(dst []byte, t *schema.Type, value []byte) []byte {
	switch {
	case t.Kind == schema.String || t.Kind == schema.Binary:
		for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
			dst, value = append(append(dst, value[:zero]...), 0, 1), value[zero+1:]
		}
		return append(append(dst, value...), 0, 0)
	case t.Kind == schema.Fixed || t.Kind == schema.Boolean:
		return append(dst, value...)
	case t.Kind == schema.Float:
		return binary.BigEndian.AppendUint64(dst, comparableFloat(value))
	case len(value) == 4:
		return binary.BigEndian.AppendUint32(dst, binary.LittleEndian.Uint32(value)^uint32(column.Is(!t.Unsigned))<<31)
	case len(value) == 8:
		return binary.BigEndian.AppendUint64(dst, binary.LittleEndian.Uint64(value)^uint64(column.Is(!t.Unsigned))<<63)
	case t.Kind == schema.Decimal:
		return append(append(dst, value[0]^0x80), value[1:]...)
	}
	days, nanos := parquet.SplitInt96(value)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(days)^1<<31), uint64(nanos))
}

func comparableFloat(value []byte) uint64 {
	number := float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	if len(value) == 8 {
		number = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	switch bits := math.Float64bits(number); {
	case math.IsNaN(number):
		return math.MaxUint64
	case number < 0:
		return ^bits
	default:
		return bits | 1<<63
	}
}

// keyBlockRows is how many keys are built by one goroutine at a time.
const keyBlockRows = 1 << 14

// rowKeys holds a key for each row, whose bytes compare as the rows must.
type rowKeys []column.Values

func (k rowKeys) of(row int32) []byte { return k[row/keyBlockRows].At(int(row % keyBlockRows)) }

// keyMaker appends the keys of some consecutive rows to the emptied block.
type keyMaker func(block *column.Values, from, to int)

func (k *rowKeys) build(rows, workers int, fill keyMaker) {
	*k = column.Resize(*k, (rows+keyBlockRows-1)/keyBlockRows)
	k.eachBlock(workers, func(block *column.Values, first int) { fill(block, first, min(rows, first+keyBlockRows)) })
}

func (k rowKeys) eachBlock(workers int, visit func(block *column.Values, firstRow int)) {
	team := newCrew(len(k), workers)
	_ = team.each(func(block int) error {
		visit(&k[block], block*keyBlockRows)
		return nil
	})
}

// linearKeys orders by the first key, then by the second, and so on.
func linearKeys(keys []keyColumn, columns []heldColumn) keyMaker {
	const nullFirst, present, nullLast = 0, 1, 2
	return func(block *column.Values, from, to int) {
		block.Reset(0)
		var key []byte
		for row := from; row < to; row++ {
			key = key[:0]
			for i := range keys {
				h := &columns[keys[i].leaf]
				at := h.at(row)
				if at < 0 {
					key = append(key, byte(nullFirst+nullLast*column.Is(keys[i].NullsLast)))
					continue
				}
				start := len(key) + 1
				key = appendComparable(append(key, present), &h.leaf.Field.Type, h.values().At(at))
				for ; keys[i].Descending && start < len(key); start++ {
					key[start] = ^key[start]
				}
			}
			if row == from {
				block.Data, block.Offsets = pool.ResizeSlice(block.Data, (to-from)*min(64, len(key)+4))[:0], pool.ResizeSlice(block.Offsets, to-from+1)[:0]
			}
			block.Append(key)
		}
	}
}
