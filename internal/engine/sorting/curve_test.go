package sorting

import (
	"cmp"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/parquet/column"
)

func TestHilbertCurveMovesOneStepAtATime(t *testing.T) {
	const side = 16
	for dimensions, cells := 2, side*side; dimensions <= 3; dimensions, cells = dimensions+1, cells*side {
		c := NewCurve(slices.Repeat([]*Sampler{NewSampler(Key{})}, dimensions), true)
		var points []uint16
		for cell := range cells {
			for d := range dimensions {
				points = append(points, uint16(cell>>(4*d)%side)<<(c.bits-4))
			}
		}
		var keys column.Values
		c.interleave(&keys, slices.Clone(points))
		order := slices.Clone(column.Positions(cells))
		slices.SortFunc(order, func(a, b int32) int {
			return cmp.Compare(binary.BigEndian.Uint64(keys.At(int(a))), binary.BigEndian.Uint64(keys.At(int(b))))
		})
		for i := 1; i < cells; i++ {
			distance := 0
			for d := range dimensions {
				step := int(points[int(order[i])*dimensions+d]) - int(points[int(order[i-1])*dimensions+d])
				distance += max(step, -step) >> (c.bits - 4)
			}
			if distance != 1 {
				t.Fatalf("in %d dimensions, step %d has length %d", dimensions, i, distance)
			}
		}
	}
}
