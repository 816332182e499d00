package writer

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/schema"
)

func TestShortenedBoundsStillEncloseTheValue(t *testing.T) {
	for _, letter := range []string{"a", "\x7f", "é", "語", "\ud7ff", "\ufffd", "\uffff", "\U0010ffff", "\xff"} {
		for _, kind := range []schema.Kind{schema.String, schema.Binary} {
			for lead := range 5 {
				for _, count := range []int{0, 10, 200} {
					value := []byte(strings.Repeat("x", lead) + strings.Repeat(letter, count))
					b := bounds{min: value, max: value, known: true}

					b.shorten(&schema.Type{Kind: kind})

					if bytes.Compare(b.min, value) > 0 || bytes.Compare(b.max, value) < 0 {
						t.Errorf("%q to %q does not enclose %q", b.min, b.max, value)
					}
					if kind == schema.String && utf8.Valid(value) && (!utf8.Valid(b.min) || !utf8.Valid(b.max)) {
						t.Errorf("%q to %q is not text", b.min, b.max)
					}
					if (lead > 0 || letter == "語") && max(len(b.min), len(b.max)) > shortBoundBytes+utf8.UTFMax {
						t.Errorf("%q to %q is not short", b.min, b.max)
					}
				}
			}
		}
	}
}
