package codec

import (
	"bytes"
	"math/bits"
	"slices"
)

const (
	maxStates  = 1 << 9
	maxSymbols = 64
)

// How a block gives a table. The fourth mode keeps that of the block before.
const (
	predefinedMode = iota
	oneSymbolMode
	describedMode
)

// The first symbols of each length have no extra bits.
const (
	bareLiteralLengths = 16
	bareMatchLengths   = 32
)

// The extra bits that follow each symbol.
var (
	literalLengthBits = []uint8{bareLiteralLengths: 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	matchLengthBits   = []uint8{bareMatchLengths: 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}
	// These are the offsets of the predefined table, which reach far beyond zstdMaxWindow.
	offsetValueBits = []uint8{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
	}
)

// fseKind is what RFC 8878 fixes for one of a sequence's three codes.
type fseKind struct {
	// A symbol stands for its base plus its extra bits.
	extraBits []uint8
	bases     []int32
	// bare is how many symbols of a length have no extra bits.
	bare   int
	maxLog uint8
	// The predefined distribution has a total of 1<<usualLog. A count of -1 is a rare symbol, which takes one state.
	usualLog    uint8
	usualCounts []int16
}

var fseKinds = [...]fseKind{
	literalLengthCode: {
		extraBits: literalLengthBits,
		bases:     basesFrom(0, literalLengthBits),
		bare:      bareLiteralLengths,
		maxLog:    9,
		usualLog:  6,
		usualCounts: slices.Concat(
			times(1, 4), times(1, 3), times(11, 2), times(3, 1), times(9, 2), times(1, 3), times(1, 2), times(5, 1),
			times(4, -1)),
	},
	offsetCode: {
		extraBits:   offsetValueBits,
		bases:       basesFrom(1, offsetValueBits),
		maxLog:      8,
		usualLog:    5,
		usualCounts: slices.Concat(times(6, 1), times(3, 2), times(15, 1), times(5, -1)),
	},
	matchLengthCode: {
		extraBits:   matchLengthBits,
		bases:       basesFrom(zstdShortestMatch, matchLengthBits),
		bare:        bareMatchLengths,
		maxLog:      9,
		usualLog:    6,
		usualCounts: slices.Concat(times(1, 1), times(1, 4), times(1, 3), times(6, 2), times(37, 1), times(7, -1)),
	},
}

func basesFrom(base int32, extraBits []uint8) (bases []int32) {
	for _, count := range extraBits {
		bases = append(bases, base)
		base += 1 << count
	}
	return bases
}

// symbolOf takes a length that needs extra bits.
func (k *fseKind) symbolOf(length int32) uint8 {
	symbol := k.bare
	for symbol+1 < len(k.bases) && k.bases[symbol+1] <= length {
		symbol++
	}
	return uint8(symbol)
}

func times(n int, count int16) []int16 { return slices.Repeat([]int16{count}, n) }

// fseTable decodes one code of Zstandard's sequences, by finite state entropy.
type fseTable struct {
	// log is the bits of a state.
	log uint8
	// symbols has a bit for each symbol that some state gives.
	symbols uint64
	// symbolOf has the symbol of each state, and counts how many states each symbol has.
	symbolOf [maxStates]uint8
	counts   [maxSymbols]uint16
	// states are worked out when first reached, since most blocks are left after a few sequences.
	states  [maxStates]fseState
	reached [maxStates]bool
	// predefined spares building that table again, which small pages would otherwise do for each block.
	predefined bool
}

// fseState gives a symbol. The next state is base plus so many bits of the stream.
type fseState struct {
	symbol, bits uint8
	base         uint16
}

func (t *fseTable) has(symbol int) bool { return t.symbols>>symbol&1 != 0 }

func (t *fseTable) next(state fseState, in *backwardBits) fseState {
	return t.state(int(state.base) + in.read(state.bits))
}

func (t *fseTable) state(i int) fseState {
	if !t.reached[i] {
		symbol := t.symbolOf[i]
		t.states[i] = t.nthState(symbol, t.counts[symbol]+uint16(bytes.Count(t.symbolOf[:i], t.symbolOf[i:i+1])))
		t.reached[i] = true
	}
	return t.states[i]
}

// nthState returns one of a symbol's states. They are numbered in order, from the symbol's count on.
func (t *fseTable) nthState(symbol uint8, number uint16) fseState {
	width := t.log + 1 - uint8(bits.Len16(number))
	return fseState{symbol: symbol, bits: width, base: number<<(width%16) - 1<<(t.log%16)}
}

// fseEntry is a state together with what its symbol stands for.
type fseEntry struct {
	base, extraMask      int32
	stateBase, stateMask uint16
	extraBits, stateBits uint8
}

// value takes the symbol's extra bits from the low end of word.
func (e *fseEntry) value(word uint64) int32 { return e.base + int32(word)&e.extraMask }

// next takes the next state from the low end of word.
func (e *fseEntry) next(word uint64) (state, rest uint64) {
	return uint64(e.stateBase) + word&uint64(e.stateMask), word >> (e.stateBits % 64)
}

// expand works out all states.
func (t *fseTable) expand(entries *[maxStates]fseEntry, kind *fseKind) {
	numbers := t.counts
	for i, symbol := range t.symbolOf[:1<<t.log] {
		state := t.nthState(symbol, numbers[symbol])
		numbers[symbol]++
		entry := &entries[i]
		entry.base = kind.bases[symbol]
		entry.extraBits = kind.extraBits[symbol]
		entry.extraMask = 1<<(entry.extraBits%32) - 1
		entry.stateBase = state.base
		entry.stateBits = state.bits
		entry.stateMask = 1<<(state.bits%16) - 1
	}
}

// read sets the table from the start of src, in the given mode, and returns the rest.
func (t *fseTable) read(src []byte, mode byte, kind *fseKind) (rest []byte, ok bool) {
	switch mode {
	case predefinedMode:
		if !t.predefined {
			t.build(kind.usualCounts, kind.usualLog)
			t.predefined = true
		}
		return src, true
	case oneSymbolMode:
		if len(src) == 0 || int(src[0]) >= len(kind.bases) {
			return nil, false
		}
		t.buildOneSymbol(src[0])
		return src[1:], true
	case describedMode:
		return t.readDescription(src, kind)
	}
	return src, t.symbols != 0
}

// readDescription reads the count of each symbol. Each takes just the bits that the states still unassigned need.
func (t *fseTable) readDescription(src []byte, kind *fseKind) (rest []byte, ok bool) {
	position := 0
	take := func(count uint8) int {
		position += int(count)
		return bitsAt(src, position-int(count), count)
	}
	log := uint8(5 + take(4))
	if log > kind.maxLog {
		return nil, false
	}
	var counts [maxSymbols]int16
	symbol := 0
	unassigned := 1 << log
	for unassigned > 0 && symbol < len(kind.bases) {
		width, shortValues := countWidth(unassigned)
		value := take(width - 1)
		if value >= shortValues && take(1) == 1 {
			value += 1<<(width-1) - shortValues
		}
		count := value - 1
		counts[symbol] = int16(count)
		symbol++
		unassigned -= max(count, -count)
		for moreZeros := count == 0; moreZeros; {
			zeros := take(2)
			symbol += zeros
			moreZeros = zeros == 3
		}
	}
	size := (position + 7) / 8
	if unassigned != 0 || symbol > len(kind.bases) || size > len(src) {
		return nil, false
	}
	t.build(counts[:symbol], log)
	return src[size:], true
}

// countWidth returns the bits of a count plus one, which is from 0 to unassigned+1. The smallest take a bit less.
func countWidth(unassigned int) (width uint8, shortValues int) {
	width = uint8(bits.Len(uint(unassigned + 1)))
	return width, 1<<width - 1 - (unassigned + 1)
}

func (t *fseTable) buildOneSymbol(symbol uint8) {
	var counts [maxSymbols]int16
	counts[symbol] = 1
	t.build(counts[:symbol+1], 0)
}

// build takes counts that add up to 1<<log.
func (t *fseTable) build(counts []int16, log uint8) {
	t.log = log
	t.predefined = false
	t.symbols = 0
	size := 1 << log
	clear(t.reached[:size])
	// Rare symbols take the last states, and the others are scattered over the rest.
	common := size
	for symbol, count := range counts {
		t.counts[symbol] = uint16(max(count, -count))
		if count != 0 {
			t.symbols |= 1 << symbol
		}
		if count < 0 {
			common--
			t.symbolOf[common] = uint8(symbol)
		}
	}
	step := size>>1 + size>>3 + 3
	position := 0
	for symbol, count := range counts {
		for range count {
			t.symbolOf[position] = uint8(symbol)
			position = (position + step) & (size - 1)
			for position >= common {
				position = (position + step) & (size - 1)
			}
		}
	}
}
