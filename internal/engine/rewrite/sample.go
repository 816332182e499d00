package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
)

// A curve's ranks come from a sample of the inputs: one for each stride of bytes, and at most about sampledInputs.
const (
	usualStride   = 1 << 20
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
	total := totalSize(inputs)
	stride := max(total/sampledInputs, min(usualStride, total/64), 1)
	var leaves []int
	for _, key := range s.keys {
		leaves = append(leaves, key.Leaf)
	}
	prefetch := func(ctx context.Context, in *input) error {
		return s.src.projection.Prefetch(ctx, in.data, leaves, min(s.inputBytes(), parquet.WholeFileLimit))
	}
	l := s.startLoader(ctx, onePerStride(inputs, stride), opening{fewColumns: true, prepare: prefetch})
	defer l.stop()
	for {
		in, err := l.next(ctx)
		if in == nil {
			return err
		}
		// A small file also stands for the files that were passed over.
		weight := max(1, float64(stride)/float64(in.Size))
		for _, sampler := range samplers {
			add := func(v *column.Vector) { sampler.Add(v, weight) }
			if err := eachVector(ctx, in.data, s.src.projection, sampler.Leaf, add); err != nil {
				return err
			}
		}
		in.data.Close()
	}
}

// onePerStride returns the files in which a multiple of stride falls, with all the files laid end to end.
func onePerStride(files []table.File, stride int64) []table.File {
	var chosen []table.File
	var passed int64
	for _, file := range files {
		passed += file.Size
		if passed >= stride {
			chosen = append(chosen, file)
			passed %= stride
		}
	}
	return chosen
}
