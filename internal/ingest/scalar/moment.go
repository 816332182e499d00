package scalar

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // --timezone must work where the system has no zone files.

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

const secondsPerDay = 86400

// finding returns what a date shows of the order of day and month.
func (m *moment) finding() Evidence {
	switch {
	case m.ambiguity != dayOrMonth:
		return 0
	case m.parts[0] > 12:
		return dayFirst
	case m.parts[1] > 12:
		return monthFirst
	}
	return 0
}

// order returns how the parts of a date are to be read.
func (p *Parser) order(m *moment, text []byte) (string, error) {
	evidence := p.Evidence
	if own := m.finding(); own != 0 {
		evidence = own
	}
	switch {
	case m.ambiguity == certain:
		return "ymd", nil
	case p.DateOrder != "":
		return p.DateOrder, nil
	case m.ambiguity == anyOrder:
	case m.parts[0] == m.parts[1], evidence.only(dayFirst, monthFirst):
		return "dmy", nil
	case evidence.only(monthFirst, dayFirst):
		return "mdy", nil
	case evidence&Surveyed == 0:
		return "", ErrNeedsEvidence
	}
	return "", record.Faultf(record.Undecided, "the date %s can be read in more than one way; say which with "+
		"--date-order dmy, mdy or ymd", record.Quote(text))
}

// wall returns the seconds since 1970 that the moment would be in UTC, if there is such a day.
func (m *moment) wall(order string) (int64, bool) {
	year := m.parts[0]
	month := m.parts[1]
	day := m.parts[2]
	if order != "ymd" {
		year = m.parts[2]
		month = m.parts[strings.IndexByte(order, 'm')]
		day = m.parts[strings.IndexByte(order, 'd')]
	}
	if m.ambiguity == anyOrder {
		year = 1969 + (year+31)%100 // POSIX: 69 is 1969, and 68 is 2068.
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	exists := year > 0 && month >= 1 && month <= 12 && day >= 1 && (day <= 28 || date.Day() == day)
	return date.Unix() + int64(m.seconds), exists
}

func (p *Parser) toMoment(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	var m moment
	if !m.lex(token.Text) {
		return p.countToMoment(dst, t, token)
	}
	order, err := p.order(&m, token.Text)
	if err != nil {
		return nil, err
	}
	seconds, ok := m.wall(order)
	if !ok {
		return p.mismatch(t, token)
	}
	if t.Kind == schema.Timestamp {
		seconds -= int64(m.offset)
	}
	dst, fault := p.appendMoment(dst, t, seconds, int64(m.nanos), m.zoned && t.Kind == schema.Timestamp)
	return dst, about(token.Text, fault)
}

// countToMoment reads a number as the time since 1970, or as a date such as 20240131.
func (p *Parser) countToMoment(dst []byte, t *schema.Type, token *record.Token) ([]byte, error) {
	var n number
	if !n.lex(token.Text) {
		return p.mismatch(t, token)
	}
	if p.Epoch == 0 {
		compact := int(n.mantissa)
		m := moment{parts: [3]int{compact / 10000, compact / 100 % 100, compact % 100}}
		if seconds, ok := m.wall("ymd"); ok && t.Kind == schema.Date && countDigits(n.text) == 8 && n.whole {
			return t.Encode(dst, seconds/secondsPerDay), nil
		}
		return nil, record.Faultf(record.Undecided,
			"%s is a number, not a %s; if it counts from 1970, give its unit with "+
				"--epoch s, ms, us or ns, and if it is a spreadsheet's day number, export it as a date",
			record.Quote(token.Text), t.Kind)
	}
	ticks, ok := n.scaled(0)
	unit := int64(p.Epoch)
	if !ok {
		nanos, exact := n.rounded(int(math.Round(math.Log10(float64(schema.Nanos / p.Epoch)))))
		if !nanos.IsInt64() {
			return nil, outOfRange(t, token.Text)
		}
		if !exact && !p.Coerce {
			return nil, lossy(t, token.Text, "digits")
		}
		ticks = nanos.Int64()
		unit = int64(schema.Nanos)
	}
	seconds, nanos := splitTicks(ticks, unit)
	dst, fault := p.appendMoment(dst, t, seconds, nanos, t.Kind == schema.Timestamp)
	return dst, about(token.Text, fault)
}

func splitTicks(ticks, unit int64) (seconds, nanos int64) {
	seconds = ticks / unit
	nanos = ticks % unit * (int64(schema.Nanos) / unit)
	if nanos < 0 {
		return seconds - 1, nanos + int64(schema.Nanos)
	}
	return seconds, nanos
}

// about puts the value before a fault's cause.
func about(text []byte, fault *record.Fault) error {
	if fault == nil {
		return nil
	}
	return record.Faultf(fault.Scope, "%s %s", record.Quote(text), fault.Cause)
}

// The years 1 to 9999, with a day to spare for zones.
const (
	firstSecond = -62135596800 - secondsPerDay
	lastSecond  = 253402300800 + secondsPerDay
)

// appendMoment takes an instant if zoned is set, and otherwise what a wall clock showed.
func (p *Parser) appendMoment(dst []byte, t *schema.Type, seconds, nanos int64, zoned bool) ([]byte, *record.Fault) {
	if seconds < firstSecond || seconds > lastSecond ||
		t.Unit == schema.Nanos && max(seconds, -seconds) >= math.MaxInt64/int64(schema.Nanos) {
		return nil, record.Faultf(record.OneRecord, "is out of the range of %s", t.Describe())
	}
	if zoned != t.UTC {
		var fault *record.Fault
		seconds, fault = p.changeZone(seconds, zoned)
		if fault != nil {
			return nil, fault
		}
	}
	if t.Kind == schema.Date {
		days, rest := splitTicks(seconds, secondsPerDay)
		if (rest != 0 || nanos != 0) && !p.Coerce {
			return nil, record.Faultf(record.OneRecord, "would lose its time as a date; allow that with --coerce")
		}
		return binary.LittleEndian.AppendUint32(dst, uint32(days)), nil
	}
	tick := int64(schema.Nanos / t.Unit)
	if nanos%tick != 0 && !p.Coerce {
		return nil, record.Faultf(record.OneRecord, "would lose digits as %s; allow that with --coerce", t.Describe())
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(seconds*int64(t.Unit)+nanos/tick)), nil
}

// changeZone turns an instant into the time on the clocks of p.Zone, or the reverse.
func (p *Parser) changeZone(seconds int64, zoned bool) (int64, *record.Fault) {
	if p.Zone == nil && zoned {
		return 0, record.Faultf(record.Undecided,
			"has a time zone but the column has none; name the column's with --timezone")
	}
	if p.Zone == nil {
		return 0, record.Faultf(record.Undecided,
			"has no time zone but the column needs one; name it, as in --timezone UTC")
	}
	offsetAt := func(instant int64) int64 {
		_, offset := time.Unix(instant, 0).In(p.Zone).Zone()
		return int64(offset)
	}
	if zoned {
		return seconds + offsetAt(seconds), nil
	}
	before := offsetAt(seconds - secondsPerDay)
	after := offsetAt(seconds + secondsPerDay)
	fitsBefore := offsetAt(seconds-before) == before
	fitsAfter := offsetAt(seconds-after) == after
	if before != after && fitsBefore == fitsAfter && !p.Coerce {
		return 0, record.Faultf(record.OneRecord,
			"falls in a change of the clocks in %s; --coerce takes the offset from before it", p.Zone)
	}
	if fitsAfter && !fitsBefore {
		return seconds - after, nil
	}
	return seconds - before, nil
}
