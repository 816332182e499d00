package sorting

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
)

func TestNarrowedValuesWidenToWhatTheyWere(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		words := 1 + random.IntN(maxNarrowedWords)
		var fixed, varying []uint64
		for range words {
			fixed = append(fixed, random.Uint64())
			varying = append(varying, (1<<random.IntN(41)-1)<<random.IntN(64))
		}
		values := column.Values{Width: words * wordSize}
		count := 1 + random.IntN(200)
		for i := range count * words {
			values.Data = le.AppendUint64(values.Data, fixed[i%words]^varying[i%words]&random.Uint64())
		}
		from := random.IntN(count)
		want := values.Slice(from, from+1+random.IntN(count-from)).Data

		n := narrowing(nil).fit(&values)
		if len(n) == 0 {
			t.Fatalf("seed %d: words of which 40 bits vary are stored whole", seed)
		}
		got := make([]byte, len(want))
		narrowedValues{section: n.appendSection(nil, &values), width: values.Width, count: count}.widen(got, from)

		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d: got %x, want %x", seed, got, want)
		}
	}
}
