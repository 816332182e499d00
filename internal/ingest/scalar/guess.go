package scalar

import (
	"bytes"
	"cmp"
	"math"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// class is a set of kinds of value.
type class uint16

const (
	boolean class = 1 << iota
	integer
	bigInteger
	fraction
	notFinite
	// pointOrThousands is 1.234 and commaOrThousands 1,234, where the file may write either way.
	pointOrThousands
	commaOrThousands
	// dotted is 192.168.100.200, which is a number only beside decimal commas.
	dotted
	date
	wallTime
	instant
	text
	// missing is N/A and the like, which are text only among text.
	missing

	numbers = integer | bigInteger | fraction | notFinite | pointOrThousands | commaOrThousands | dotted
)

// Guess gathers the values of a column, to give the type that loses nothing of any.
type Guess struct {
	Evidence Evidence
	seen     class
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// inexact says that a double would lose digits of some value.
	inexact bool
	// declared is the type that Parquet files gave, unless varied says that other values came too.
	declared *schema.Type
	varied   bool
	// firstText is the first value of text that is no numeral, in quotes.
	firstText string
}

// Intruder returns a value that is text among values of another type, or "".
func (g *Guess) Intruder() string {
	if g.seen&^(text|missing) == 0 {
		return ""
	}
	return g.firstText
}

// Blank reports whether no value was seen that tells the type.
func (g *Guess) Blank() bool { return g.seen&^missing == 0 }

// Merge adds what another Guess has seen.
func (g *Guess) Merge(other *Guess) {
	if g.Blank() {
		g.declared = other.declared
	} else if !other.Blank() && (g.declared == nil || other.declared == nil || !SameForm(other.declared, g.declared)) {
		g.varied = true
	}
	g.Evidence |= other.Evidence
	g.seen |= other.seen
	g.varied = g.varied || other.varied
	g.firstText = cmp.Or(g.firstText, other.firstText)
	g.whole = max(g.whole, other.whole)
	g.scale = max(g.scale, other.scale)
	g.inexact = g.inexact || other.inexact
}

// Declare adds the values of a primitive Parquet type.
func (g *Guess) Declare(from *schema.Type) {
	t := storable(*from)
	one := Guess{declared: &t, seen: text}
	switch t.Kind {
	case schema.Null:
		return
	case schema.Boolean:
		one.seen = boolean
	case schema.Int:
		one.seen = integer
		one.whole = quickDigits + 1
	case schema.Float:
		one.seen = fraction
		one.whole = math.MaxInt16
	case schema.Decimal:
		one.seen = fraction
		one.whole = t.Precision - t.Scale
		one.scale = t.Scale
		one.inexact = true
	case schema.Date:
		one.seen = date
	case schema.Timestamp:
		one.seen = wallTime
		if t.UTC {
			one.seen = instant
		}
	}
	g.Merge(&one)
}

// Observe adds a value from text.
func (g *Guess) Observe(p *Parser, token *record.Token) {
	var found class
	var n number
	switch {
	case token.Kind == record.Bool:
		found = boolean
	case token.Kind == record.Number && n.lex(token.Text):
		found = g.measure(&n)
	case token.Kind == record.String:
		// JSON has no dates, so those come as strings. Any other string stays one.
		found = g.classify(p, token.Text)
		if found&(date|wallTime|instant) == 0 {
			found = text
		}
	default:
		found = g.classify(p, token.Text)
	}
	if found == text && g.firstText == "" && !n.lex(token.Text) {
		g.firstText = record.Quote(token.Text)
	}
	g.seen |= found
	g.varied = g.varied || found != missing
}

// IsValue reports whether a cell is a number, a date or a truth value.
func (p *Parser) IsValue(cell []byte) bool {
	var n number
	return n.lex(bytes.TrimSpace(cell)) || new(Guess).classify(p, cell)&(text|missing|notFinite) == 0
}

func (g *Guess) classify(p *Parser, cell []byte) class {
	cell = bytes.TrimSpace(cell)
	if found := g.classifyNumber(p, cell); found != 0 {
		return found
	}
	if _, ok := nonFinite(cell); ok {
		return notFinite
	}
	if meansNull(cell) {
		return missing
	}
	if bytes.EqualFold(cell, []byte("true")) || bytes.EqualFold(cell, []byte("false")) {
		return boolean
	}
	return g.classifyMoment(p, cell)
}

func (g *Guess) classifyNumber(p *Parser, cell []byte) class {
	var n number
	// Three decimals could also be thousands.
	if p.plainNumber(&n, cell) && n.exponent != -3 {
		if !n.whole {
			g.Evidence |= decimalPoint
		}
		return g.measure(&n)
	}
	if len(cell) > 0 && cell[0]|0x20-'a' < 26 {
		return 0
	}
	marked := bytes.ContainsAny(cell, ".,")
	comma := p.Decimal != '.' && marked && p.lexLocal(&n, cell, ',')
	point := (p.Decimal != ',' || !marked) && p.lexLocal(&n, cell, '.')
	if !point && (!comma || !p.lexLocal(&n, cell, ',')) {
		return 0
	}
	// A sign that adds nothing marks a phone number, and plain spaces or brackets often do.
	if n.padded || cell[0] == '+' || !marked && bytes.ContainsAny(cell[1:], " )-") && n.whole || looksLikeCode(cell) {
		return text
	}
	found := g.measure(&n)
	hasComma := bytes.ContainsRune(cell, ',')
	switch {
	case point && comma && hasComma:
		g.scale = max(g.scale, 3)
		return commaOrThousands
	case point && comma:
		g.whole = max(g.whole, n.digits)
		return pointOrThousands
	case comma && !hasComma && p.Decimal == 0:
		return dotted
	case comma:
		g.Evidence |= decimalComma
	case marked:
		g.Evidence |= decimalPoint
	}
	return found
}

// looksLikeCode tells 12e45, which is likelier part of a hash, from 1.2e45 and 1e-05.
func looksLikeCode(cell []byte) bool {
	lead := countDigits(cell)
	return lead > 0 && lead < len(cell) && cell[lead]|0x20 == 'e' && countDigits(cell[lead+1:]) > 0 &&
		(lead > 1 || len(cell) > 4)
}

func (g *Guess) measure(n *number) class {
	_, exact := n.float(64)
	g.whole = max(g.whole, n.digits+n.exponent)
	g.scale = max(g.scale, -n.exponent)
	g.inexact = g.inexact || !exact
	if !n.whole {
		return fraction
	}
	if _, fits := n.scaled(0); fits || string(n.text) == "-9223372036854775808" {
		return integer
	}
	return bigInteger
}

func (g *Guess) classifyMoment(p *Parser, cell []byte) class {
	var m moment
	// With dots, 1.2.24 is likelier a version than a date.
	if !m.lex(cell) || m.nanos%1000 != 0 ||
		m.ambiguity == anyOrder && p.DateOrder == "" && !bytes.ContainsRune(cell, '/') {
		return text
	}
	_, real := m.wall("ymd")
	if m.ambiguity != certain {
		_, dmy := m.wall("dmy")
		_, mdy := m.wall("mdy")
		real = real || dmy || mdy
	}
	if !real {
		return text
	}
	g.Evidence |= m.finding()
	if m.zoned {
		return instant
	}
	if m.timed {
		return wallTime
	}
	return date
}

// Type returns the type for the values seen. It is a string if no other keeps them all whole.
func (g *Guess) Type(options *Options) schema.Type {
	switch seen := g.seen &^ missing; {
	case g.declared != nil && !g.varied:
		return *g.declared
	case seen == 0:
	case seen == boolean:
		return schema.Type{Kind: schema.Boolean}
	case seen&^numbers == 0:
		return g.numberType()
	case seen == date:
		return schema.Type{Kind: schema.Date}
	case seen == instant || seen&^(date|wallTime|instant) == 0 && options.Zone != nil:
		return schema.Type{Kind: schema.Timestamp, Unit: schema.Micros, UTC: true}
	case seen&^(date|wallTime) == 0:
		return schema.Type{Kind: schema.Timestamp, Unit: schema.Micros}
	}
	return schema.Type{Kind: schema.String}
}

func (g *Guess) numberType() schema.Type {
	commas := g.Evidence&decimalComma != 0
	fractional := g.seen&(fraction|notFinite) != 0 || g.seen&commaOrThousands != 0 && commas ||
		g.seen&pointOrThousands != 0 && !g.Evidence.only(decimalComma, decimalPoint)
	switch {
	case g.seen&dotted != 0 && !commas:
	case !fractional && g.seen&bigInteger == 0:
		return schema.Type{Kind: schema.Int, Bits: 64}
	case fractional && !g.inexact:
		return schema.Type{Kind: schema.Float, Bits: 64}
	case g.seen&notFinite == 0 && g.whole+g.scale <= schema.MaxPrecision:
		return schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: g.scale}
	}
	return schema.Type{Kind: schema.String}
}
