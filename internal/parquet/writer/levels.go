package writer

import (
	"encoding/binary"
	"math/bits"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// levels collects the repetition and definition levels of a page.
type levels struct {
	// def stays empty until the first null, which most pages never have.
	rep, def       []uint8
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
func (l *levels) flush() (raw []byte) {
	if l.maxRep > 0 {
		raw = appendLevelRuns(raw, l.rep, bits.Len8(l.maxRep))
	}
	if len(l.def) > 0 {
		raw = appendLevelRuns(raw, l.def, bits.Len8(l.maxDef))
	} else if l.maxDef > 0 {
		run := appendRepeat(nil, uint32(l.maxDef), l.entries, bits.Len8(l.maxDef))
		raw = binary.LittleEndian.AppendUint32(pool.Grow(raw, 4+len(run)), uint32(len(run)))
		raw = append(raw, run...)
	}
	l.reset()
	return raw
}

func (l *levels) reset() {
	l.rep = l.rep[:0]
	l.def = l.def[:0]
	l.rows = 0
	l.entries = 0
}
