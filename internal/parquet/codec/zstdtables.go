package codec

import (
	"bytes"
	"math/bits"
	"slices"
)

// fseKind is what RFC 8878 fixes for one of a sequence's three codes.
type fseKind struct {
	symbols int
	maxLog  uint8
	// The predefined distribution has a total of 1<<usualLog. A count of -1 is a rare symbol, which takes one state.
	usualLog    uint8
	usualCounts []int16
}

var fseKinds = [...]fseKind{
	literalLengthCode: {symbols: len(literalLengthBits), maxLog: 9, usualLog: 6, usualCounts: slices.Concat(
		times(1, 4), times(1, 3), times(11, 2), times(3, 1), times(9, 2), times(1, 3), times(1, 2), times(5, 1),
		times(4, -1))},
	offsetCode: {symbols: 32, maxLog: 8, usualLog: 5, usualCounts: slices.Concat(
		times(6, 1), times(3, 2), times(15, 1), times(5, -1))},
	matchLengthCode: {symbols: len(matchLengthBits), maxLog: 9, usualLog: 6, usualCounts: slices.Concat(
		times(1, 1), times(1, 4), times(1, 3), times(6, 2), times(37, 1), times(7, -1))},
}

func times(n int, count int16) []int16 { return slices.Repeat([]int16{count}, n) }

// fseTable decodes one code of Zstandard's sequences, by finite state entropy.
type fseTable struct {
	// log is the bits of a state.
	log uint8
	// symbols has a bit for each symbol that some state gives.
	symbols uint64
	// symbolOf has the symbol of each state, and counts how many states each symbol has.
	symbolOf [1 << 9]uint8
	counts   [64]uint16
	// states are worked out when first reached, since most blocks are left after a few sequences.
	states  [1 << 9]fseState
	reached [1 << 9]bool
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
		number := t.counts[symbol] + uint16(bytes.Count(t.symbolOf[:i], t.symbolOf[i:i+1]))
		width := t.log + 1 - uint8(bits.Len16(number))
		t.states[i] = fseState{symbol: symbol, bits: width, base: number<<width - 1<<t.log}
		t.reached[i] = true
	}
	return t.states[i]
}

// read sets the table from the start of src, in the given mode, and returns the rest.
func (t *fseTable) read(src []byte, mode byte, kind *fseKind) (rest []byte, ok bool) {
	const predefined, oneSymbol, described = 0, 1, 2
	switch mode {
	case predefined:
		t.build(kind.usualCounts, kind.usualLog)
		return src, true
	case oneSymbol:
		if len(src) == 0 || int(src[0]) >= kind.symbols {
			return nil, false
		}
		t.log = 0
		t.symbols = 1 << src[0]
		t.states[0] = fseState{symbol: src[0]}
		t.reached[0] = true
		return src[1:], true
	case described:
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
	var counts [64]int16
	symbol := 0
	unassigned := 1 << log
	for unassigned > 0 && symbol < kind.symbols {
		// The value is from 0 to unassigned+1. The smallest ones take a bit less.
		width := uint8(bits.Len(uint(unassigned + 1)))
		shortValues := 1<<width - 1 - (unassigned + 1)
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
	if unassigned != 0 || symbol > kind.symbols || size > len(src) {
		return nil, false
	}
	t.build(counts[:symbol], log)
	return src[size:], true
}

// build takes counts that add up to 1<<log.
func (t *fseTable) build(counts []int16, log uint8) {
	t.log = log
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
