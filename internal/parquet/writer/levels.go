package writer

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// levels collects the repetition and definition levels of a page.
type levels struct {
	// def stays empty until the first null, which most pages never have.
	rep, def       []uint8
	scratch        []byte
	rows, entries  int
	maxDef, maxRep uint8
}

func (l *levels) add(v *column.Vector, present int) {
	if present < v.Entries || len(l.def) > 0 {
		column.Fill(column.Extend(&l.def, l.entries-len(l.def)), l.maxDef)
		if v.Def == nil {
			column.Fill(column.Extend(&l.def, v.Entries), l.maxDef)
		} else {
			l.def = append(l.def, v.Def...)
		}
	}
	l.rep = append(l.rep, v.Rep...)
	l.rows += v.Rows()
	l.entries += v.Entries
}

// flush returns the levels as a V1 page begins, in a buffer from the pool, and empties them.
func (l *levels) flush() (raw []byte, err error) {
	if l.maxRep > 0 {
		raw, err = l.appendRuns(raw, l.rep, l.maxRep)
	}
	if l.maxDef > 0 && err == nil {
		raw, err = l.appendRuns(raw, l.def, l.maxDef)
	}
	l.rep = l.rep[:0]
	l.def = l.def[:0]
	l.rows = 0
	l.entries = 0
	return raw, err
}

// appendRuns appends run-length encoded values, behind their length. No values stand for maxLevel in every entry.
func (l *levels) appendRuns(dst []byte, values []uint8, maxLevel uint8) (_ []byte, err error) {
	if len(values) == 0 {
		l.scratch = append(binary.AppendUvarint(l.scratch[:0], uint64(l.entries)<<1), maxLevel)
	} else {
		encoder := rle.Encoding{BitWidth: bits.Len8(maxLevel)}
		l.scratch, err = encoder.EncodeLevels(l.scratch[:0], values)
	}
	start := len(dst) + 4
	dst = appendShortRuns(pool.Grow(dst, 4)[:start], l.scratch, bits.Len8(maxLevel))
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, err
}

// appendShortRuns copies run-length encoded data, and cuts its bit-packed runs to the
// length that other writers use. DuckDB unpacks longer ones at half the speed.
func appendShortRuns(dst, runs []byte, width int) []byte {
	const maxGroups = 60 // a one-byte header, and a multiple of 32 values
	dst = pool.Grow(dst, len(runs)+len(runs)/maxGroups+1)
	for len(runs) > 0 {
		header, n := binary.Uvarint(runs)
		if header&1 == 0 {
			n += (width + 7) / 8
			dst = append(dst, runs[:n]...)
			runs = runs[n:]
			continue
		}
		runs = runs[n:]
		for left := int(header >> 1); left > 0; left -= maxGroups {
			groups := min(left, maxGroups)
			dst = append(dst, byte(groups<<1|1))
			dst = append(dst, runs[:groups*width]...)
			runs = runs[groups*width:]
		}
	}
	return dst
}

// appendBits packs booleans, eight to a byte.
func appendBits(dst, booleans []byte) []byte {
	for ; len(booleans) > 0; booleans = booleans[min(8, len(booleans)):] {
		var group [8]byte
		copy(group[:], booleans)
		dst = append(dst, byte(binary.LittleEndian.Uint64(group[:])*0x0102040810204080>>56))
	}
	return dst
}
