package codec

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/desilt/desilt/internal/base/pool"
)

// Hashes, random keys and packed ids hold no matches, and Zstandard spends most of its time looking for them.
// Blocks of nothing but Huffman-coded literals are as small.

const (
	// literalTolerance is how much larger than with matches a page may be.
	literalTolerance = 1.015
	// pagesPerTrial is how many pages follow what one, compressed both ways, has shown.
	pagesPerTrial = 12
	// minLiteralBytes is the raw size from which a page says enough about the next ones.
	minLiteralBytes = 32 << 10
)

// Habit remembers whether a column's pages gain from matches. It is safe for concurrent use.
type Habit struct {
	mutex sync.Mutex
	// pagesLeft counts down to the next trial.
	pagesLeft int
	// ratio is how the trial's page compressed as literals, or 0 if matches paid.
	ratio float64
}

// next returns what the last trial found, and reports whether another is due.
func (h *Habit) next() (ratio float64, trialDue bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.pagesLeft--
	return h.ratio, h.pagesLeft < 0
}

func (h *Habit) learn(ratio float64) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.pagesLeft = pagesPerTrial
	h.ratio = ratio
}

// compressZstd appends a frame to dst, which has room for it.
func (c Compressor) compressZstd(dst, src []byte) []byte {
	encoder := zstdEncoderAt(c.Level)
	if c.Habit == nil || c.Level != 0 || len(src) < minLiteralBytes {
		return encoder.EncodeAll(src, dst)
	}
	expected, trialDue := c.Habit.next()
	if expected == 0 && !trialDue || hasRepeats(src) {
		return encoder.EncodeAll(src, dst)
	}
	literals := appendFrame(growFor(nil, src), src, nil)
	defer pool.Put(literals)
	ratio := float64(len(literals)) / float64(len(src))
	// A page that compresses otherwise than the trial's holds another kind of data.
	if !trialDue && max(ratio/expected, expected/ratio) <= literalTolerance {
		return append(dst, literals...)
	}
	start := len(dst)
	dst = encoder.EncodeAll(src, dst)
	if float64(len(literals)) > literalTolerance*float64(len(dst)-start) {
		ratio = 0
	}
	c.Habit.learn(ratio)
	return dst
}

// hasRepeats reports whether over a fiftieth of some evenly spaced passages also stand elsewhere in src.
// A page's size as literals does not show that. Each passage is noted from each of its first 16 bytes on,
// so that looking at every 16th place finds it.
func hasRepeats(src []byte) bool {
	const passages, stride, hashBits = 128, 16, 14
	hash := func(at int) uint64 {
		both := binary.LittleEndian.Uint64(src[at:])*31 + binary.LittleEndian.Uint64(src[at+8:])
		return both * 0x9e3779b97f4a7c15 >> (64 - hashBits)
	}
	spacing := len(src) / passages
	// places holds the number of a passage, times the stride, and the place within it. 0 is none.
	var places [1 << hashBits]uint16
	for place := stride; place < passages*stride; place++ {
		places[hash(place/stride*spacing+place%stride)] = uint16(place)
	}
	var repeated [passages]byte
	for at := 0; at+stride <= len(src); at += stride {
		place := int(places[hash(at)])
		noted := place/stride*spacing + place%stride
		if [stride]byte(src[at:]) == [stride]byte(src[noted:]) && noted != at {
			repeated[place/stride] = 1
		}
	}
	// Equal passages have taken each other's place.
	for passage := 1; passage < passages; passage++ {
		at := passage * spacing
		place := int(places[hash(at)])
		if place/stride != passage && [stride]byte(src[at:]) == [stride]byte(src[place/stride*spacing+place%stride:]) {
			repeated[passage] = 1
		}
	}
	return 50*bytes.Count(repeated[:], []byte{1}) > passages
}
