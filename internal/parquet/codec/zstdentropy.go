package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// symbolCounts says how often each symbol of a code stands in a block.
type symbolCounts [maxSymbols]int32

// fseEncoder encodes one code of Zstandard's sequences. Its states are the decoder's, plus their number.
type fseEncoder struct {
	table fseTable
	// states are grouped by the symbol that they give.
	states  [maxStates]uint16
	symbols [256]symbolStates
}

// symbolStates says how to get from any state to one that gives a symbol. The low bits of the state are written,
// until what is left is from the symbol's number of states to just under twice that.
type symbolStates struct {
	// bitsBias plus a state has the number of those bits above its 16th bit.
	bitsBias uint32
	// indexBias plus what is left is an index of states.
	indexBias uint32
}

// fit makes the encoder suit symbols that were counted total times. It appends its table, and returns the mode.
// dst must have room.
func (e *fseEncoder) fit(dst []byte, counts *symbolCounts, total int, kind *fseKind) (_ []byte, mode byte) {
	// A table of its own takes more than it saves on fewer sequences.
	const minForDescription = 128
	if only := slices.Index(counts[:], int32(total)); only >= 0 {
		e.table.buildOneSymbol(uint8(only))
		e.invert()
		return append(dst, byte(only)), oneSymbolMode
	}
	if total < minForDescription {
		e.table.build(kind.usualCounts, kind.usualLog)
		e.invert()
		return dst, predefinedMode
	}
	// Some decoders want four bytes from a description's start to the block's end. The longest states ensure that.
	log := kind.maxLog
	shares := shareStates(counts, total, 1<<log)
	e.table.build(shares[:], log)
	e.invert()
	return appendDescription(dst, shares[:], log), describedMode
}

// shareStates gives each symbol states in proportion to its count, and at least one if it stands anywhere.
func shareStates(counts *symbolCounts, total, states int) (shares [maxSymbols]int16) {
	left := states
	for symbol, count := range counts {
		if count > 0 {
			shares[symbol] = int16(max(1, (int(count)*states+total/2)/total))
			left -= int(shares[symbol])
		}
	}
	for left != 0 {
		largest := &shares[slices.Index(shares[:], slices.Max(shares[:]))]
		change := max(left, -1-int(*largest)/8)
		*largest += int16(change)
		left -= change
	}
	return shares
}

// appendDescription writes what fseTable.readDescription reads. dst must have room.
func appendDescription(dst []byte, shares []int16, log uint8) []byte {
	room := dst[:cap(dst)]
	out := forwardBits{at: len(dst)}.add(uint64(log-5), 4)
	for unassigned := 1 << log; unassigned > 0; {
		share := int(shares[0])
		shares = shares[1:]
		width, shortValues := countWidth(unassigned)
		switch value := share + 1; {
		case value < shortValues:
			out = out.add(uint64(value), width-1)
		case value < 1<<(width-1):
			out = out.add(uint64(value), width)
		default:
			out = out.add(uint64(value+shortValues), width)
		}
		unassigned -= share
		for moreZeros := share == 0; moreZeros; {
			zeros := min(3, slices.IndexFunc(shares, func(share int16) bool { return share != 0 }))
			out = out.add(uint64(zeros), 2)
			shares = shares[zeros:]
			moreZeros = zeros == 3
		}
		out = out.flush(room)
	}
	return out.end(room)
}

// invert sets the encoder from the decoder's table.
func (e *fseEncoder) invert() {
	log := e.table.log
	var next [maxSymbols]uint16
	first := uint16(0)
	for symbol, count := range e.table.counts[:bits.Len64(e.table.symbols)] {
		mostBits := uint32(log) + 1 - uint32(bits.Len16(count))
		e.symbols[symbol] = symbolStates{
			bitsBias:  mostBits<<16 - uint32(count)<<mostBits,
			indexBias: uint32(first - count),
		}
		next[symbol] = first
		first += count
	}
	for state, symbol := range e.table.symbolOf[:1<<log] {
		e.states[next[symbol]] = uint16(1<<log + state)
		next[symbol]++
	}
}

func (e *fseEncoder) anyState(symbol uint8) uint64 {
	return uint64(e.states[(e.symbols[symbol].indexBias+uint32(e.table.counts[symbol]))%maxStates])
}

// finish adds the state that the decoder starts in.
func (e *fseEncoder) finish(state uint64, out forwardBits) forwardBits {
	return out.add(state-1<<e.table.log, e.table.log)
}

// forwardBits writes a stream into room that its caller has. It is passed by value, to stay in registers.
type forwardBits struct {
	// word holds count bits, which belong from the byte at on.
	word  uint64
	count uint8
	at    int
}

// add takes a value that fits count bits. The word must not become full.
func (b forwardBits) add(value uint64, count uint8) forwardBits {
	return forwardBits{word: b.word | value<<(b.count%64), count: b.count + count, at: b.at}
}

// flush writes all bits, and keeps those of the last byte.
func (b forwardBits) flush(room []byte) forwardBits {
	binary.LittleEndian.PutUint64(room[b.at:b.at+8], b.word)
	return forwardBits{word: b.word >> (b.count & 56), count: b.count % 8, at: b.at + int(b.count/8)}
}

// end returns the room up to the stream's last byte.
func (b forwardBits) end(room []byte) []byte {
	b.flush(room)
	return room[:b.at+int(b.count+7)/8]
}
