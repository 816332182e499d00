package catalog

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNamesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringMatching("[a.`/ ü]{1,3}"), 1, 4).Draw(t, "parts")
		if got := SplitName(JoinName(parts)); !slices.Equal(got, parts) {
			t.Fatalf("got %q", got)
		}
	})
	for _, path := range []string{"", ".", "a..b", "a.b/c", "s3://a.b", "a.`b"} {
		if SplitName(path) != nil {
			t.Errorf("%q is no name", path)
		}
	}
}
