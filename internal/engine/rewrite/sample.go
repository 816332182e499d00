package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
)

// A curve's ranks come from one input in every leastStride bytes, and from at most about sampledInputs.
const (
	leastStride   = 1 << 20
	sampledInputs = 1000
)

// fitCurve ranks the keys by the rows held if those are all. Otherwise it samples
// across the inputs, since the first rows are biased towards what arrived early.
func (s *sortJob) fitCurve(ctx context.Context, inputs []table.File, more bool) (_ sorting.Order, err error) {
	var samplers []*sorting.Sampler
	for _, key := range s.keys {
		samplers = append(samplers, sorting.NewSampler(key))
	}
	if more {
		err = s.sampleInputs(ctx, inputs, samplers)
	} else {
		s.sorter.Held().Sample(samplers)
	}
	return sorting.NewCurve(samplers, s.job.Order.Curve == table.Hilbert), err
}

func (s *sortJob) sampleInputs(ctx context.Context, inputs []table.File, samplers []*sorting.Sampler) error {
	var chosen []table.File
	total := totalSize(inputs)
	stride := max(total/sampledInputs, min(leastStride, total/64), 1)
	passed := int64(0)
	for _, file := range inputs {
		passed += file.Size
		if passed >= stride {
			chosen = append(chosen, file)
			passed = passed % stride
		}
	}
	var leaves []int
	for _, key := range s.keys {
		leaves = append(leaves, key.Leaf)
	}
	l := s.startLoader(ctx, chosen, opening{fewColumns: true, prepare: func(ctx context.Context, in *input) error {
		return s.src.projection.Prefetch(ctx, in.data, leaves, min(s.inputBytes(), parquet.WholeFileLimit))
	}})
	defer l.stop()
	for {
		in, err := l.next(ctx)
		for i := 0; in != nil && err == nil && i < len(samplers); i++ {
			// A small file stands for those passed over.
			weight := max(1, float64(stride)/float64(in.Size))
			err = eachVector(ctx, in.data, s.src.projection, samplers[i].Leaf,
				func(v *column.Vector) { samplers[i].Add(v, weight) })
		}
		if in == nil || err != nil {
			return err
		}
		in.data.Close()
	}
}
