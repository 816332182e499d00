package plan

import (
	"slices"

	"github.com/desilt/desilt/internal/table"
)

const (
	// rewriteRatio is how many old bytes are worth rewriting to merge one more byte into them.
	rewriteRatio = 4
	// A file under the target divided by cheapDivisor is so cheap to rewrite that it is merged with anything.
	cheapDivisor = 16
)

// SmallLimit returns the size under which a file is small, for a target size.
func SmallLimit(target int64) int64 { return target / 2 }

// WorthRewriting reports whether it pays to rewrite size bytes in order to merge gain more bytes into them.
func WorthRewriting(size, gain int64) bool { return size <= rewriteRatio*gain }

// Weight is all that merging by size needs to know of a file.
type Weight struct {
	// Live estimates Size without the deleted rows.
	Size, Live int64
}

// WeightOf weighs a file.
func WeightOf(f *table.File) Weight {
	if f.DeletedRows <= 0 || f.Rows <= 0 {
		return Weight{Size: f.Size, Live: f.Size}
	}
	deletedShare := min(1, float64(f.DeletedRows)/float64(f.Rows))
	return Weight{Size: f.Size, Live: f.Size - int64(float64(f.Size)*deletedShare)}
}

// largelyDeleted allows for one byte lost in rounding Live.
func (p *Policy) largelyDeleted(w Weight) bool {
	return w.Live < w.Size && float64(w.Size-w.Live+1) >= p.DeletedShare*float64(w.Size)
}

// purges reports whether a file is rewritten for its deleted rows.
func (p *Policy) purges(f *table.File) bool {
	return p.largelyDeleted(WeightOf(f)) || f.DeleteCount() >= p.MaxDeletes
}

// forced reports whether a file is rewritten even with nothing to merge it with.
func (p *Policy) forced(f *table.File) bool { return p.demanded(f) || p.purges(f) }

// demanded reports whether the caller asked for a file to be rewritten.
func (p *Policy) demanded(f *table.File) bool {
	return p.Full || p.Redo[f.Path] || p.SplitAbove > 0 && f.Size > p.SplitAbove
}

// chooseBySize returns a test of whether the file at a position is rewritten.
func (p *Policy) chooseBySize(files []table.File) func(int) bool {
	weigh := func(i int) (Weight, bool) { return WeightOf(&files[i]), p.forced(&files[i]) }
	limit := p.mergeLimit(len(files), weigh)
	return func(i int) bool {
		weight, forced := weigh(i)
		return forced || weight.Live < limit
	}
}

// mergeLimit returns the live size under which files are merged, or 0 if too few would be. It starts with
// all the small files, and leaves out the largest for as long as the others do not pay for rewriting it.
func (p *Policy) mergeLimit(n int, weigh func(int) (w Weight, forced bool)) int64 {
	var costly []int64
	var total int64
	count := 0
	for i := range n {
		weight, forced := weigh(i)
		if forced || weight.Live < p.SmallBelow {
			total += weight.Live
			count++
		}
		if !forced && weight.Live < p.SmallBelow && weight.Live >= p.TargetSize/cheapDivisor {
			costly = append(costly, weight.Live)
		}
	}
	slices.Sort(costly)
	limit := p.SmallBelow
	for _, size := range slices.Backward(costly) {
		if WorthRewriting(size, total-size) {
			break
		}
		limit = size
		total -= size
		count--
	}
	if count < p.MinFiles {
		return 0
	}
	return limit
}

// outputs estimates the files written. The engine adds a remainder under a quarter of the target to the last file.
func (p *Policy) outputs(live int64) int {
	if live == 0 {
		return 0
	}
	return int(max(1, (live+p.TargetSize*3/4)/p.TargetSize))
}

// Estimate predicts what a plain compaction makes of one partition: the sizes
// of its files afterwards, and the bytes that it reads.
func Estimate(files []Weight, target int64) (sizes []int64, rewritten int64) {
	p := Policy{TargetSize: target}.withDefaults()
	limit := p.mergeLimit(len(files), func(i int) (Weight, bool) { return files[i], p.largelyDeleted(files[i]) })
	var live int64
	for _, file := range files {
		if file.Live < limit || p.largelyDeleted(file) {
			live += file.Live
			rewritten += file.Size
		} else {
			sizes = append(sizes, file.Size)
		}
	}
	for n := p.outputs(live); n > 1; n-- {
		sizes = append(sizes, target)
		live -= target
	}
	if live > 0 {
		sizes = append(sizes, live)
	}
	return sizes, rewritten
}
