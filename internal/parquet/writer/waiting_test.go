package writer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// randomTexts returns PLAIN values, a whole chunk with a dictionary, or a part of one that leaves entries unused.
func randomTexts(r *rand.Rand, distinct int) *column.Vector {
	v := &column.Vector{Values: &column.Values{}}
	for range 1 + r.IntN(2000) {
		v.Values.Append(fmt.Appendf(nil, "%0*d", r.IntN(2)*40, r.IntN(distinct)))
	}
	v.Values.Restamp()
	if kind := r.IntN(10); kind >= 4 {
		v.Whole = kind < 9
		for _, at := range r.Perm(v.Values.Len()) {
			if v.Whole || at%2 == 0 {
				v.Index = append(v.Index, int32(at), int32(at))
			}
		}
	}
	v.Entries = v.Present()
	return v
}

func TestValuesThatWaitGetTheirOwnIDs(t *testing.T) {
	waited := 0
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		coded := codedValues{kind: &schema.Type{Kind: schema.String}, waiting: waitingValues{maxBytes: 512 << 10}}
		coded.begin(alwaysDictionary, maxSmallDictionaryBytes)
		used := map[string]bool{}
		for range 4 {
			var given column.Buffer
			given.Reset(0, 0, 0)
			for range 1 + r.IntN(30) {
				v := randomTexts(r, 500<<seed)
				given.Append(v)
				coded.add(v, v.Present())
				waited += coded.waiting.ids
			}
			// Flushing settles the ids in place.
			ids := coded.ids
			coded.flush(nil, new(page))
			for k, id := range ids {
				used[string(given.Value(k))] = true
				if got := coded.dictionary.Values.At(int(id)); !bytes.Equal(got, given.Value(k)) {
					t.Fatalf("seed %d: %s got the id of %s", seed, given.Value(k), got)
				}
			}
		}
		if entries := coded.dictionary.Values.Len(); entries != len(used) {
			t.Fatalf("seed %d: %d entries for %d values", seed, entries, len(used))
		}
	}
	if waited == 0 {
		t.Error("no value waited")
	}
}

func TestTheWaitingValuesOfAWideTableTakeLessThanItsRowGroup(t *testing.T) {
	const groupBytes = 4 << 20
	var fields []schema.Field
	for i := range 16 {
		fields = append(fields, schema.Field{Name: fmt.Sprint(i), Required: true, Type: schema.Type{Kind: schema.String}})
	}
	e, err := NewEncoder(Options{Fields: fields, RowGroupBytes: groupBytes})
	if err != nil {
		t.Fatal(err)
	}
	v := &column.Vector{Entries: 500, Values: &column.Values{}}
	for i := range v.Entries {
		v.Values.Append(fmt.Appendf(nil, "%0120d", i))
	}
	for range 40 {
		if err := e.Append(int64(v.Entries), func(_ int, sink Sink) error { return sink(v) }); err != nil {
			t.Fatal(err)
		}
	}
	held := 0
	for _, c := range e.columns {
		held += cap(c.coded.waiting.values.Data)
	}
	if held > groupBytes/2 {
		t.Errorf("%d bytes are held for waiting values", held)
	}
}
