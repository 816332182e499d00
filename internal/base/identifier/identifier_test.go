package identifier

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestQuotedNamesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringMatching("[a.,` ü]{0,4}"), 1, 4).Draw(t, "names")
		var quoted []string
		for _, name := range names {
			quoted = append(quoted, Quote(name))
		}
		if got := Path(strings.Join(quoted, " . ")); !slices.Equal(got, names) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestTextThatIsNotOneQuotedNameStaysAsItIs(t *testing.T) {
	for _, text := range []string{"", "a", "`", "`a", "`a``", "`a`.`b`"} {
		if got := Unquote(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
