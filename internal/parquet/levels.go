package parquet

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/schema"
)

// Levels are a definition and a repetition level in the standard layout. The zero value is that of the row.
type Levels struct{ Def, Rep uint8 }

// Enter returns the levels of a field whose parent has the levels l.
// present is the least definition level at which the field is not null.
// inner is what its children start from, which in a list or a map means that it is not empty.
func (l Levels) Enter(field *schema.Field) (present uint8, inner Levels) {
	if !field.Required {
		l.Def++
	}
	present = l.Def
	if field.Kind == schema.List || field.Kind == schema.Map {
		l.Def++
		l.Rep++
	}
	return present, l
}

// listsAreSound reports whether each entry that continues a list is in it, and the entry before it too.
func listsAreSound(rep, def []uint8, stored *storedColumn) bool {
	if def[0] < stored.leastDef[rep[0]] {
		return false
	}
	checked := 1
	// Eight levels are compared at once, in the top bits of their bytes, if they leave those free.
	const ones, topBits = 0x0101010101010101, 0x8080808080808080
	if stored.maxDef < 0x80 {
		checked += (len(rep) - 1) &^ 7
	}
	for level := uint8(1); level <= stored.maxRep; level++ {
		toLevel := uint64(0x80-level) * ones
		toLeastDef := uint64(0x80-stored.leastDef[level]) * ones
		var faults uint64
		for i := 1; i < checked; i += 8 {
			continues := binary.LittleEndian.Uint64(rep[i:]) + toLevel
			isIn := binary.LittleEndian.Uint64(def[i:]) + toLeastDef
			previousIsIn := binary.LittleEndian.Uint64(def[i-1:]) + toLeastDef
			faults |= continues &^ (isIn & previousIsIn)
		}
		if faults&topBits != 0 {
			return false
		}
	}
	for i := checked; i < len(rep); i++ {
		if min(def[i-1], def[i]) < stored.leastDef[rep[i]] {
			return false
		}
	}
	return true
}
