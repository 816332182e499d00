package deletes

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// keyBatch holds the keys of some rows. Two keys are equal if their words and their spellings are.
// A key that is one number is its own word, and has no spelling. Any other's word is the hash of its spelling.
type keyBatch struct {
	words     []uint64
	spellings spellings
}

var keyBatches = sync.Pool{New: func() any { return new(keyBatch) }}

// spellings are numbered byte strings. Those past the last end are empty.
type spellings struct {
	data []byte
	ends []uint32
}

func (s *spellings) at(i int) []byte {
	switch {
	case i >= len(s.ends):
		return nil
	case i == 0:
		return s.data[:s.ends[0]]
	}
	return s.data[s.ends[i-1]:s.ends[i]]
}

// addAt gives a spelling a number past all others.
func (s *spellings) addAt(number int, spelling []byte) {
	column.Fill(column.Extend(&s.ends, number-len(s.ends)), uint32(len(s.data)))
	s.data = append(s.data, spelling...)
	s.ends = append(s.ends, uint32(len(s.data)))
}

func (s *spellings) size() int { return len(s.data) + 4*len(s.ends) }

func (s *spellings) reset() {
	s.data = s.data[:0]
	s.ends = s.ends[:0]
}

// scanKeys visits the keys of a file's rows, with the position of each batch's first row.
func scanKeys(
	ctx context.Context, projection *parquet.Projection, file *parquet.File,
	visit func(first int64, batch *keyBatch) error,
) error {
	batch := keyBatches.Get().(*keyBatch)
	defer keyBatches.Put(batch)
	return scanRows(ctx, projection, file, func(first int64, rows *rowBatch) error {
		batch.set(rows)
		if len(batch.spellings.data) > maxKeyMemory {
			return fmt.Errorf("the keys of %d rows take over 2 GB", rows.count)
		}
		return visit(first, batch)
	})
}

func (b *keyBatch) set(rows *rowBatch) {
	b.words = column.Resize(b.words, rows.count)
	b.spellings.reset()
	values := rows.buffers[0].Values
	oneNumber := len(rows.buffers) == 1 && isNumber(values.Width)
	switch {
	case !oneNumber || values.Len() < rows.count:
		b.spell(rows.spread(), oneNumber)
	case values.Width == 8:
		copy(unsafecast.Slice[byte](b.words), values.Data)
	default:
		for row := range b.words {
			b.words[row] = wordOf(values.At(row))
		}
	}
}

func isNumber(width int) bool { return width == 4 || width == 8 }

func wordOf(number []byte) uint64 {
	if len(number) == 8 {
		return binary.NativeEndian.Uint64(number)
	}
	return uint64(binary.NativeEndian.Uint32(number))
}

// spell writes each value after its length plus one, or 0 for null.
func (b *keyBatch) spell(columns [][][]byte, oneNumber bool) {
	s := &b.spellings
	for row, value := range columns[0] {
		if oneNumber && value != nil {
			b.words[row] = wordOf(value)
		} else {
			start := len(s.data)
			for _, values := range columns {
				s.data = binary.AppendUvarint(s.data, uint64(len(values[row])+column.Is(values[row] != nil)))
				s.data = append(s.data, values[row]...)
			}
			b.words[row] = xxh3.Hash(s.data[start:])
		}
		s.ends = append(s.ends, uint32(len(s.data)))
	}
}
