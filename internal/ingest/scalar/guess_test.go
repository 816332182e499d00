package scalar

import (
	"runtime"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/ingest/record"
)

func TestALongTextIsNotCopiedToGuessItsType(t *testing.T) {
	const size = 1 << 20
	for _, start := range []string{"", "12e", "1,2", "1.2", "-$1", "(1", "2024-01-02T", "Jan 2 ", "12:30 ", "tru"} {
		for _, filler := range []string{"a", "1", "1,", "1 "} {
			token := record.Token{Kind: record.Cell, Text: []byte(start + strings.Repeat(filler, size))}
			var guess Guess
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			guess.Observe(new(Parser), &token)
			runtime.ReadMemStats(&after)
			if taken := after.TotalAlloc - before.TotalAlloc; taken > size/2 || guess.seen != text {
				t.Errorf("%q and many %q took %d bytes, and are of class %v", start, filler, taken, guess.seen)
			}
		}
	}
}
