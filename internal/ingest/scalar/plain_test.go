package scalar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/schema"
)

// nearlyPlain returns a plain value, or one with a character changed, dropped or added.
func nearlyPlain(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	digits := func(most int) string {
		return fmt.Sprintf("%020d", random.Uint64())[19-random.IntN(most):]
	}
	day := fmt.Sprintf("%s-%02d-%02d", oneOf("0000", "0001", "1969", "2024", "2100", "9999"),
		random.IntN(14), random.IntN(33))
	clock := fmt.Sprintf("%02d:%02d:%02d", random.IntN(25), random.IntN(61), random.IntN(61))
	text := oneOf(
		oneOf("true", "False", "TRUE", "0", "-0", "-0.0", "2147483648", "-2147483648", "9223372036854775808"),
		oneOf("", "-")+digits(20),
		oneOf("", "-")+oneOf("0", digits(12))+"."+oneOf("", "00")+digits(18),
		day,
		day+oneOf("T", " ")+clock+oneOf("", "."+digits(9))+oneOf("", "Z", "+05:30", "-0800", "+19", "UTC", " PM"),
	)
	if random.IntN(3) > 0 {
		return text
	}
	at := random.IntN(len(text) + 1)
	stray := oneOf("", "0", ".", ",", "-", "+", ":", "/", " ", "e", "\xb0")
	return text[:at] + stray + text[min(at+random.IntN(2), len(text)):]
}

func TestShortcutsGiveWhatConvertersDo(t *testing.T) {
	for _, typ := range []schema.Type{
		{Kind: schema.Boolean},
		{Kind: schema.Int, Bits: 32},
		{Kind: schema.Int, Bits: 64},
		{Kind: schema.Float, Bits: 64},
		{Kind: schema.Decimal, Precision: 9, Scale: 2},
		{Kind: schema.Decimal, Precision: 18, Scale: 6},
		{Kind: schema.Date},
		{Kind: schema.Timestamp, Unit: schema.Micros},
		{Kind: schema.Timestamp, Unit: schema.Micros, UTC: true},
	} {
		random := rand.New(rand.NewPCG(1, 0))
		shortcut, _ := ShortcutFor(&typ)
		taken := 0
		for range 40_000 {
			text := nearlyPlain(random)
			// What lies past a cell's end must not matter.
			cell := []byte(text + "123456789"[:random.IntN(10)])
			cell = cell[:len(text):len(cell)]
			p := Parser{Guessed: random.IntN(2) == 0, Separator: ",;"[random.IntN(2)]}
			p.Decimal = "\x00\x00.,"[random.IntN(4)]
			value, ok := shortcut(&p, cell)
			if !ok {
				continue
			}
			taken++
			got := binary.LittleEndian.AppendUint64(nil, value)[:typ.Width()]
			want, err := ConverterFor(&typ)(&p, nil, &typ, &record.Token{Kind: record.Cell, Text: cell})
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%q as %s: the shortcut gives %x, and the converter %x, %v",
					text, typ.Describe(), got, want, err)
			}
		}
		if taken < 300 {
			t.Errorf("the shortcut to %s took only %d values", typ.Describe(), taken)
		}
	}
}

func TestQuickDoublesAreNearestAndPrintTheirDigitsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	const trials = 200_000
	taken := 0
	for range trials {
		text := strconv.FormatFloat(random.Float64()*math.Pow10(random.IntN(19)-1), 'f', -1, 64)
		if random.IntN(2) == 0 {
			text = text[:len(text)-1] + strconv.Itoa(random.IntN(10))
		}
		var n number
		n.lex([]byte(text))
		got, exact := n.quickDouble()
		if !exact {
			continue
		}
		taken++
		want, _ := strconv.ParseFloat(text, 64)
		_, decimals, _ := strings.Cut(text, ".")
		if got != want || strconv.FormatFloat(got, 'f', len(decimals), 64) != text {
			t.Fatalf("%s gives %v, which is not exactly %v", text, got, want)
		}
	}
	if taken < trials/2 {
		t.Errorf("only %d of %d were quick", taken, trials)
	}
}
