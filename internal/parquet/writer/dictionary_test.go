package writer

import (
	"bytes"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

func TestBoundsEncloseRepeatedValuesOfAnyLength(t *testing.T) {
	for _, length := range []int{1, longestBound, longestBound + 1} {
		values := &column.Values{}
		for _, letter := range []byte("maz") {
			values.Append(bytes.Repeat([]byte{letter}, length))
		}
		index := slices.Repeat([]int32{0, 1, 2}, 10)
		coded := codedValues{kind: &schema.Type{Kind: schema.String}}
		coded.begin(alwaysDictionary, maxSmallDictionaryBytes)
		coded.add(&column.Vector{Entries: len(index), Values: values, Index: index}, len(index))
		var p page
		coded.flush(nil, &p)
		if bytes.Compare(p.bounds.min, values.At(1)) > 0 || bytes.Compare(p.bounds.max, values.At(2)) < 0 {
			t.Errorf("values of %d bytes have the bounds %.3s and %.3s", length, p.bounds.min, p.bounds.max)
		}
	}
}
