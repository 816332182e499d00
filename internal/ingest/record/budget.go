package record

import (
	"unsafe"

	"github.com/desilt/desilt/internal/base/units"
)

const (
	tokenSize = int64(unsafe.Sizeof(Token{}))
	// manyTokens is the number of tokens from which a record counts as large.
	manyTokens = 1 << 14
)

// Budget bounds the memory that large records and large Parquet pages take. The zero Budget has no bound.
type Budget struct {
	// Memory is that of the whole process.
	Memory int64
	// Reserve, if set, waits until the reader may hold so many bytes in all.
	Reserve func(bytes int64)
}

// RecordLimit is the most that one record may take as tokens or as columns.
func (b Budget) RecordLimit() int64 { return b.Memory / 4 }

// ValueLimit is the most that the text of one record, or one value, may take.
// It is held as it was read and in a column, and also without its escapes or compressed.
func (b Budget) ValueLimit() int64 { return b.Memory / 6 }

// IsHuge reports whether each copy of so many bytes must be freed as soon as it has served.
func (b Budget) IsHuge(size int64) bool { return b.Memory > 0 && size > b.Memory/16 }

// TooLarge is the fault of a record that is past RecordLimit.
func (b Budget) TooLarge() *Fault {
	return Faultf(Undecided, "the record takes over %s in memory, which is a quarter of --memory; raise --memory",
		units.FormatSize(b.RecordLimit()))
}

// growText makes room for a record of which so much text is read. It returns the wanted size, or what is allowed of it.
func (b Budget) growText(read, wanted int) (int, error) {
	if b.Memory == 0 || read <= windowSize/2 {
		return wanted, nil
	}
	if int64(read) > b.ValueLimit() {
		return 0, Faultf(Undecided, "the record is longer than %s, which is a sixth of --memory; raise --memory, "+
			"or look for a quote or bracket that is never closed", units.FormatSize(b.ValueLimit()))
	}
	b.reserveRecord(int64(read))
	return min(wanted, int(b.ValueLimit())+windowSize/2), nil
}

// growRecord makes room for a record that has reached a size, and may double.
func (b Budget) growRecord(size int64) error {
	if b.Memory > 0 && size > b.RecordLimit() {
		return b.TooLarge()
	}
	b.reserveRecord(size)
	return nil
}

// reserveRecord counts the record's columns and the writer's copy of them too. A reader holds on to what it has while
// it waits for more, so one with a large record soon asks for all.
func (b Budget) reserveRecord(size int64) {
	if size >= b.Memory/128 {
		size = b.Memory
	}
	b.reserve(4 * size)
}

// growTokens doubles a full list of tokens.
func (b Budget) growTokens(tokens []Token) ([]Token, error) {
	if len(tokens) >= manyTokens {
		if err := b.growRecord(2 * int64(len(tokens)) * tokenSize); err != nil {
			return tokens, err
		}
	}
	return append(make([]Token, 0, max(16, 2*len(tokens))), tokens...), nil
}

// holdPages makes room for the pages that are open in a Parquet file, one of each column.
func (b Budget) holdPages(size int64) error {
	if b.Memory > 0 && size > b.Memory/2 {
		return Faultf(Undecided, "one page of each of its columns comes to over %s, which is half of --memory; "+
			"raise --memory", units.FormatSize(b.Memory/2))
	}
	b.reserve(2 * size)
	return nil
}

func (b Budget) reserve(bytes int64) {
	if b.Reserve != nil {
		b.Reserve(bytes)
	}
}
