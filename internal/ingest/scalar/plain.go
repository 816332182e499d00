package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// Shortcut converts the plain spelling of a value, which is the one that programs write. It returns the bytes that
// the Converter would append, as a little-endian number. It declines all else, and so never has a fault to report.
// It is for one goroutine.
type Shortcut func(p *Parser, text []byte) (value uint64, ok bool)

// ShortcutFor returns the shortcut to a type, if there is one. It takes a Cell, or a JSON value of the returned kind.
func ShortcutFor(t *schema.Type) (Shortcut, record.Kind) {
	switch {
	case t.Kind == schema.Boolean:
		return plainBoolean, record.Bool
	case t.Kind == schema.Int && t.Bits >= 32:
		return plainIntegers(t.Bits), record.Number
	case t.Kind == schema.Float && t.Bits == 64:
		return plainDouble, record.Number
	case t.Kind == schema.Decimal && t.Precision <= quickDigits:
		return plainDecimals(t.Precision, t.Scale), record.Number
	case t.Kind == schema.Date:
		return plainDates(), record.String
	case t.Kind == schema.Timestamp && t.Unit == schema.Micros && t.Width() == 8:
		return plainTimestamps(t.UTC), record.String
	}
	return nil, record.Null
}

func plainBoolean(_ *Parser, text []byte) (uint64, bool) {
	switch string(text) {
	case "true", "True", "TRUE":
		return 1, true
	case "false", "False", "FALSE":
		return 0, true
	}
	return 0, false
}

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
)

// nonDigits takes bytes less '0', by exclusive or. It is 0 if all were digits, and has the top bit of the first
// that was not.
func nonDigits(word uint64) uint64 { return (word | (word + (0x80-10)*eachByte)) & (0x80 * eachByte) }

// eightDigits returns the value of eight digits less '0', of which the first is the lowest byte.
func eightDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// shortDigits returns one to eight bytes less '0', behind as many zeros as make eight. It looks past their end.
func shortDigits(text []byte) uint64 {
	return (binary.LittleEndian.Uint64(text[:8]) ^ zeros) << (uint(-8*len(text)) % 64)
}

// plainDigits returns the value of 1 to 19 digits.
func plainDigits(text []byte) (value uint64, ok bool) {
	if len(text) == 0 || len(text) > quickDigits+1 {
		return 0, false
	}
	for len(text) > 0 && cap(text) >= 8 {
		length := min(8, len(text))
		word := shortDigits(text[:length])
		if nonDigits(word) != 0 {
			return 0, false
		}
		value = value*uint64(powersOfTen[length]) + eightDigits(word)
		text = text[length:]
	}
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		value = value*10 + uint64(c-'0')
	}
	return value, true
}

func plainIntegers(size int) Shortcut {
	most := uint64(math.MaxInt64) >> (64 - size)
	return func(_ *Parser, text []byte) (uint64, bool) {
		// Most are short and positive.
		if len(text) > 0 && len(text) <= 8 && cap(text) >= 8 && (text[0] != '0' || len(text) == 1) {
			if word := shortDigits(text); nonDigits(word) == 0 {
				return eightDigits(word), true
			}
		}
		digits, negative := cutMinus(text)
		value, ok := plainDigits(digits)
		if !ok || value > most || digits[0] == '0' {
			return 0, false
		}
		if negative {
			value = -value
		}
		return value, true
	}
}

func cutMinus(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && text[0] == '-' {
		return text[1:], true
	}
	return text, false
}

// plainNumber reads digits with no leading zero, and any decimals, into an empty number.
func (p *Parser) plainNumber(n *number, text []byte) bool {
	digits, negative := cutMinus(text)
	var mantissa uint64
	whole := 0
	for ; whole < len(digits) && digits[whole]-'0' <= 9; whole++ {
		mantissa = mantissa*10 + uint64(digits[whole]-'0')
	}
	if whole == 0 || whole > quickDigits+1 || whole > 1 && digits[0] == '0' {
		return false
	}
	n.text = text
	n.negative = negative
	n.whole = whole == len(digits)
	n.mantissa = mantissa
	n.digits = whole
	if !n.whole {
		decimals := digits[whole+1:]
		fraction, ok := plainDigits(decimals)
		n.exponent = -len(decimals)
		if !ok || digits[whole] != '.' || len(decimals) > quickDigits || !p.plainPoint(n) {
			return false
		}
		n.mantissa = mantissa*uint64(powersOfTen[len(decimals)]) + fraction
		n.digits += len(decimals)
	}
	for i := 0; i < len(digits) && digits[i] <= '0'; i++ {
		if digits[i] == '0' {
			n.digits--
		}
	}
	return true
}

func plainDouble(p *Parser, text []byte) (uint64, bool) {
	var n number
	if !p.plainNumber(&n, text) {
		return 0, false
	}
	value, exact := n.quickDouble()
	return math.Float64bits(value), exact
}

func plainDecimals(precision, scale int) Shortcut {
	limit := powersOfTen[precision]
	return func(p *Parser, text []byte) (uint64, bool) {
		var n number
		if !p.plainNumber(&n, text) {
			return 0, false
		}
		value, ok := n.scaled(scale)
		return uint64(value), ok && max(value, -value) < limit
	}
}

// plainDay reads the 2024-01-31 at the start of a text. It remembers the last, which is often the next too.
type plainDay struct {
	text    [len(time.DateOnly)]byte
	seconds int64
	known   bool
}

func (d *plainDay) read(text []byte) bool {
	return d.known && string(d.text[:]) == string(text[:len(d.text)]) || d.readOther(text)
}

func (d *plainDay) readOther(text []byte) bool {
	const shape = "0000-00-"
	word := binary.LittleEndian.Uint64(text) ^ binary.LittleEndian.Uint64([]byte(shape))
	if nonDigits(word) != 0 || text[4] != '-' || text[7] != '-' || text[8]-'0' > 9 || text[9]-'0' > 9 {
		return false
	}
	digits := int(eightDigits(word))
	m := moment{parts: [3]int{digits / 10000, digits / 10 % 100, int(text[8]-'0')*10 + int(text[9]-'0')}}
	copy(d.text[:], text)
	d.seconds, d.known = m.wall("ymd")
	return d.known
}

func plainDates() Shortcut {
	var day plainDay
	return func(_ *Parser, text []byte) (uint64, bool) {
		if len(text) != len(time.DateOnly) || !day.read(text) {
			return 0, false
		}
		return uint64(day.seconds / secondsPerDay), true
	}
}

// plainTimestamps reads 2024-01-31T23:59:59 with up to six decimals, and a zone if the type has one.
func plainTimestamps(zoned bool) Shortcut {
	var day plainDay
	return func(_ *Parser, text []byte) (uint64, bool) {
		if len(text) < len(time.DateTime) || text[10] != 'T' && text[10] != ' ' || !day.read(text) {
			return 0, false
		}
		seconds, ok := plainClock(text[11:19])
		micros, zone := plainMicros(text[19:])
		if !ok || zoned != (len(zone) > 0) {
			return 0, false
		}
		if zoned && string(zone) != "Z" {
			var m moment
			s := scanner{rest: zone}
			m.lexZone(&s)
			if s.failed || len(s.rest) > 0 {
				return 0, false
			}
			seconds -= int64(m.offset)
		}
		return uint64((day.seconds+seconds)*int64(schema.Micros) + micros), true
	}
}

// plainClock reads 23:59:59.
func plainClock(text []byte) (seconds int64, ok bool) {
	const colons = 0xff<<16 | 0xff<<40
	word := binary.LittleEndian.Uint64(text) ^ binary.LittleEndian.Uint64([]byte("00:00:00"))
	pairs := word*10 + word>>8
	hour := int64(uint8(pairs))
	minute := int64(uint8(pairs >> 24))
	second := int64(uint8(pairs >> 48))
	ok = nonDigits(word)|word&colons == 0 && hour < 24 && minute < 60 && second < 60
	return hour*3600 + minute*60 + second, ok
}

// plainMicros reads any point with up to six decimals, and returns what follows.
func plainMicros(text []byte) (micros int64, rest []byte) {
	if len(text) < 2 || text[0] != '.' || cap(text) <= 8 {
		return 0, text
	}
	word := binary.LittleEndian.Uint64(text[1:9]) ^ zeros
	length := min(bits.TrailingZeros64(nonDigits(word))/8, len(text)-1, 6)
	if length == 0 {
		return 0, text
	}
	decimals := word & (1<<(8*length) - 1)
	return int64(eightDigits(decimals << 16)), text[1+length:]
}
