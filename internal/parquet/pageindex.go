package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// The ids of the members of statistics and of a column index, from parquet.thrift.
const (
	statisticsNulls = 3
	statisticsMax   = 5
	statisticsMin   = 6

	indexNullPages = 1
	indexMins      = 2
	indexMaxes     = 3
	indexNulls     = 5
)

// Below uncutBoundBytes, a bound in a column index is a value. Writers cut longer ones near 64 bytes.
// One that a writer was told to cut shorter still encloses the values, and we never call a bound of bytes exact.
const uncutBoundBytes = 56

// statistics are what a writer says of a page or a chunk.
type statistics struct {
	min, max []byte
	nulls    int64
}

// parseStatistics reports false unless both bounds and the count of nulls are there.
func parseStatistics(data []byte) (s statistics, ok bool) {
	r := thriftReader{data: data}
	s.nulls = -1
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			return s, !r.bad && s.nulls >= 0 && s.min != nil && s.max != nil
		case id == statisticsNulls:
			s.nulls = r.int(wire)
		case id == statisticsMin && wire == wireBinary:
			s.min = r.bytes()
		case id == statisticsMax && wire == wireBinary:
			s.max = r.bytes()
		default:
			r.skip(wire, 0)
		}
	}
}

// parseColumnIndex reports false unless the index has bounds and a count of nulls for exactly so many pages.
// A page that is marked as all null has no bounds. Java marks one so, too, if it lacks its statistics.
func parseColumnIndex(data []byte, pages int) (_ []statistics, ok bool) {
	r := thriftReader{data: data}
	index := make([]statistics, pages)
	const allLists = 1<<indexNullPages | 1<<indexMins | 1<<indexMaxes | 1<<indexNulls
	found := 0
	for id := 0; ; {
		wire := r.field(&id)
		if wire == wireStop {
			return index, !r.bad && found == allLists
		}
		if wire != wireList || uint(id) > indexNulls || allLists&(1<<id) == 0 {
			r.skip(wire, 0)
			continue
		}
		n, element := r.list()
		if n != pages {
			return nil, false
		}
		found |= 1 << id
		for i := range index {
			switch id {
			case indexNullPages:
				if r.byte() == wireTrue {
					return nil, false
				}
			case indexMins:
				index[i].min = r.bytes()
			case indexMaxes:
				index[i].max = r.bytes()
			default:
				index[i].nulls = r.int(element)
			}
		}
	}
}

// pageStatistics returns the exact statistics of each of a chunk's pages, or nil if the file does not prove them.
// No checksum covers the column index or the footer, so each must bear the other out.
func (f *File) pageStatistics(c *chunk, pages, width int) []statistics {
	if !f.holds(c.indexStart, c.indexSize) {
		return nil
	}
	whole, stated := parseStatistics(c.statistics)
	index, indexed := parseColumnIndex(f.inMemory(&chunk{start: c.indexStart, size: c.indexSize}), pages)
	if !stated || !indexed {
		return nil
	}
	compare := orderOf(width)
	merged := statistics{min: index[0].min, max: index[0].max}
	for _, page := range index {
		wrongWidth := width > 0 && (len(page.min) != width || len(page.max) != width)
		mayBeCut := max(len(page.min), len(page.max)) >= uncutBoundBytes
		if wrongWidth || mayBeCut || page.nulls < 0 || compare(page.min, page.max) > 0 {
			return nil
		}
		if compare(page.min, merged.min) < 0 {
			merged.min = page.min
		}
		if compare(page.max, merged.max) > 0 {
			merged.max = page.max
		}
		merged.nulls += page.nulls
	}
	if merged.nulls != whole.nulls || !bytes.Equal(merged.min, whole.min) || !bytes.Equal(merged.max, whole.max) {
		return nil
	}
	return index
}

// orderOf returns the order of PLAIN signed integers of a width, or of byte arrays for 0.
func orderOf(width int) func(a, b []byte) int {
	switch width {
	case 4:
		return func(a, b []byte) int {
			return cmp.Compare(int32(binary.LittleEndian.Uint32(a)), int32(binary.LittleEndian.Uint32(b)))
		}
	case 8:
		return func(a, b []byte) int {
			return cmp.Compare(int64(binary.LittleEndian.Uint64(a)), int64(binary.LittleEndian.Uint64(b)))
		}
	}
	return bytes.Compare
}
