package scalar

import (
	"bytes"
	"strings"
	"time"
)

// moment is a date with or without a time, as it was written.
type moment struct {
	// parts are year, month and day, unless ambiguity says that their order is unknown.
	parts     [3]int
	ambiguity ambiguity
	// timed and zoned say what followed the date.
	timed, zoned bool
	// seconds count from midnight, and offset is that of the zone.
	seconds, nanos, offset int
}

type ambiguity uint8

const (
	certain ambiguity = iota
	// dayOrMonth is for 01/02/2024, and anyOrder for 01/02/03.
	dayOrMonth
	anyOrder
)

// scanner walks a text. After anything unexpected, failed stays set.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) take(c byte) bool {
	found := len(s.rest) > 0 && s.rest[0] == c
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

// digits reads a number of at most so many digits, and says how many there were.
func (s *scanner) digits(most int) (value, length int) {
	for ; length < most && length < len(s.rest) && s.rest[length]-'0' <= 9; length++ {
		value = value*10 + int(s.rest[length]-'0')
	}
	s.rest = s.rest[length:]
	s.failed = s.failed || length == 0
	return value, length
}

func (s *scanner) minutesOrSeconds() int {
	value, length := s.digits(2)
	s.failed = s.failed || length != 2 || value > 59
	return value
}

// peekWord returns the letters that come next.
func (s *scanner) peekWord() []byte {
	n := 0
	for n < len(s.rest) && s.rest[n]|0x20-'a' < 26 {
		n++
	}
	return s.rest[:n]
}

// takeWord reads one of the words, in any case.
func (s *scanner) takeWord(words ...string) bool {
	next := s.peekWord()
	for _, word := range words {
		if len(next) == len(word) && strings.EqualFold(string(next), word) {
			s.rest = s.rest[len(next):]
			return true
		}
	}
	return false
}

func (s *scanner) skipPunctuation() { s.rest = bytes.TrimLeft(s.rest, " ,.-/") }

// mayStartName rules out most text quickly, by its first three characters.
func (s *scanner) mayStartName() bool {
	const starts = "jan feb mar apr may jun jul aug sep oct nov dec sun mon tue wed thu fri sat"
	if len(s.rest) < 3 {
		return false
	}
	return strings.Contains(starts, string([]byte{s.rest[0] | 0x20, s.rest[1] | 0x20, s.rest[2] | 0x20}))
}

func (s *scanner) monthName() int {
	for month := time.January; month <= time.December && s.mayStartName(); month++ {
		if name := month.String(); s.takeWord(name, name[:3]) || month == time.September && s.takeWord("sept") {
			s.skipPunctuation()
			return int(month)
		}
	}
	s.failed = true
	return 0
}

// lex reads a date, which may be followed by a time and a zone.
func (m *moment) lex(text []byte) bool {
	*m = moment{}
	if len(text) < len("1/1/24") || len(text) > 64 {
		return false
	}
	s := scanner{rest: bytes.TrimSpace(text)}
	m.lexDate(&s)
	if !s.failed && len(s.rest) > 0 {
		m.lexTime(&s)
	}
	return !s.failed && len(s.rest) == 0
}

func (m *moment) lexDate(s *scanner) {
	if countDigits(s.rest) == 0 {
		m.lexNamedMonthDate(s)
		return
	}
	whole := *s
	first, firstLength := s.digits(4)
	if len(s.rest) < 2 || s.rest[1]-'0' > 9 || s.rest[0] != '-' && s.rest[0] != '/' && s.rest[0] != '.' {
		*s = whole
		m.lexNamedMonthDate(s)
		return
	}
	separator := s.rest[0]
	s.take(separator)
	second, _ := s.digits(2)
	s.failed = s.failed || !s.take(separator)
	third, thirdLength := s.digits(4)
	m.parts = [3]int{first, second, third}
	switch {
	case firstLength == 4 && thirdLength <= 2:
	case firstLength <= 2 && thirdLength == 4:
		m.ambiguity = dayOrMonth
	case firstLength <= 2 && thirdLength == 2:
		m.ambiguity = anyOrder
	default:
		s.failed = true
	}
}

// lexNamedMonthDate reads "31 Jan 2024", "31-Jan-2024" or "January 31, 2024", after any day of the week.
func (m *moment) lexNamedMonthDate(s *scanner) {
	for day := time.Sunday; day <= time.Saturday && s.mayStartName(); day++ {
		if s.takeWord(day.String(), day.String()[:3]) {
			s.skipPunctuation()
		}
	}
	if countDigits(s.rest) == 0 {
		m.parts[1] = s.monthName()
	}
	m.parts[2], _ = s.digits(2)
	s.takeWord("st", "nd", "rd", "th")
	s.skipPunctuation()
	if m.parts[1] == 0 && !s.failed {
		m.parts[1] = s.monthName()
	}
	year, length := s.digits(4)
	m.parts[0] = year
	s.failed = s.failed || length != 4
}

func (m *moment) lexTime(s *scanner) {
	s.take(',')
	s.failed = !s.take('T') && !s.take(' ') && !s.take('t')
	hour, _ := s.digits(2)
	s.failed = s.failed || !s.take(':') || hour > 23
	m.timed = true
	m.seconds = 60 * s.minutesOrSeconds()
	if s.take(':') {
		m.seconds += s.minutesOrSeconds()
		if s.take('.') || s.take(',') {
			fraction, length := s.digits(9)
			m.nanos = fraction * int(powersOfTen[9-length])
		}
	}
	if s.take(' ') || len(s.rest) > 1 {
		if morning := s.takeWord("am"); morning || s.takeWord("pm") {
			s.failed = s.failed || hour < 1 || hour > 12
			hour %= 12
			if !morning {
				hour += 12
			}
			s.take(' ')
		}
	}
	m.seconds += 3600 * hour
	m.lexZone(s)
}

func (m *moment) lexZone(s *scanner) {
	m.zoned = s.take('Z') || s.takeWord("z", "utc", "gmt")
	if behind := s.take('-'); behind || s.take('+') {
		hours, _ := s.digits(2)
		m.zoned = true
		m.offset = 3600 * hours
		if s.take(':') || len(s.rest) > 0 {
			m.offset += 60 * s.minutesOrSeconds()
		}
		s.failed = s.failed || hours > 18
		if behind {
			m.offset = -m.offset
		}
	}
}
