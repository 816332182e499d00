package hivepath

import (
	"slices"
	"testing"
)

func TestParseDecodesValidCodesAndKeepsStrayPercentSigns(t *testing.T) {
	got := Parse("raw/k=a%20b%/=x/a%3Db=100%zz%4/plus=a+b%2f/city=Z%C3%BCrich/empty=/null=" + Null)
	want := []Level{
		{"k", "a b%"}, {"a=b", "100%zz%4"}, {"plus", "a+b/"}, {"city", "Zürich"}, {"empty", ""}, {"null", ""},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEscapeSpellsAsSparkDoes(t *testing.T) {
	if got := Escape("10:30 a/b=ü%{}\n"); got != "10%3A30 a%2Fb%3Dü%25%7B}%0A" {
		t.Errorf("got %q", got)
	}
}

func FuzzUnescapeUndoesEscape(f *testing.F) {
	f.Add("a%20b%/\x00=")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Unescape(Escape(text)); got != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}
