package plan

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// RunTag starts the names of the files that one task writes in an order. Names
// outlive every format's metadata, so later plans know which files were ordered
// together. The tag is empty for arrival order.
func RunTag(order table.Order, unique uint32) string {
	if order.Curve == "" {
		return ""
	}
	return fmt.Sprintf("%s%08x-", orderTag(order), unique)
}

func orderTag(order table.Order) string {
	return fmt.Sprintf("%s-%08x-", order.Curve, crc32.ChecksumIEEE([]byte(order.String())))
}

// A run is files that are in order among themselves.
type run struct {
	name  string
	files []int
	bytes int64
	// bounds enclose the values of each key in all the files.
	bounds []table.Range
	// unordered is set for a file that is not known to be in order.
	unordered bool
	chosen    bool
}

// chooseByOverlap picks every file that is not in order yet, and the runs that
// enough other data overlaps. So a little new data becomes a run of its own,
// and joins a large one only once it has grown to a quarter of its size.
func (p *Policy) chooseByOverlap(files []table.File) func(int) bool {
	runs := p.runs(files)
	for i, r := range runs {
		if !r.unordered {
			p.chooseIfWorthMerging(r, runs[i+1:], files)
		}
	}
	chosen := make([]bool, len(files))
	for _, r := range runs {
		for _, i := range r.files {
			chosen[i] = r.chosen || r.unordered
		}
	}
	return func(i int) bool { return chosen[i] }
}

// chooseIfWorthMerging chooses a run and the smaller runs that overlap it, if they pay for rewriting it.
func (p *Policy) chooseIfWorthMerging(r *run, smaller []*run, files []table.File) {
	if r.bytes >= p.TaskSize/2 { // Two such runs would be merged and split in two again, on every run.
		return
	}
	var partners []*run
	var gain int64
	for _, other := range smaller {
		before := gain
		for _, i := range other.files {
			if r.bytes < p.SmallBelow || p.overlap(r.bounds, files[i].Bounds) {
				gain += WeightOf(&files[i]).Live
			}
		}
		if gain > before {
			partners = append(partners, other)
		}
	}
	if WorthRewriting(r.bytes, gain) {
		for _, member := range append(partners, r) {
			member.chosen = true
		}
	}
}

// runs groups the files, largest run first and unordered files last.
func (p *Policy) runs(files []table.File) []*run {
	var runs, unordered []*run
	byName := map[string]*run{}
	tag := orderTag(p.Order)
	order := p.Order.String()
	large := p.largeFiles(files)
	for i := range files {
		f := &files[i]
		_, name, tagged := strings.Cut(f.Path[strings.LastIndexByte(f.Path, '/')+1:], tag)
		switch {
		case p.forced(f) || !tagged && f.Ordered != order && !p.isDisjoint(f, large):
			unordered = append(unordered, &run{files: []int{i}, unordered: true})
			continue
		case tagged:
			name, _, _ = strings.Cut(name, "-")
		case p.Order.Curve == table.Linear || f.Size < p.SmallBelow:
			name = f.Path
		default: // Files that another engine wrote along a curve always overlap, so they count as one run.
			name = ""
		}
		if byName[name] == nil {
			byName[name] = &run{name: name, bounds: slices.Clone(f.Bounds)}
			runs = append(runs, byName[name])
		}
		byName[name].add(i, f)
	}
	slices.SortFunc(runs,
		func(a, b *run) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), strings.Compare(a.name, b.name)) })
	return append(runs, unordered...)
}

func (r *run) add(i int, f *table.File) {
	r.files = append(r.files, i)
	r.bytes += WeightOf(f).Live
	for k := range r.bounds {
		bounds := &r.bounds[k]
		if !known(f.Bounds, k) || !known(r.bounds, k) {
			*bounds = table.Range{}
			continue
		}
		bounds.Min = slices.MinFunc([]schema.Value{bounds.Min, f.Bounds[k].Min}, schema.Compare)
		bounds.Max = slices.MaxFunc([]schema.Value{bounds.Max, f.Bounds[k].Max}, schema.Compare)
	}
}

func (p *Policy) largeFiles(files []table.File) []*table.File {
	var large []*table.File
	for i := range files {
		if files[i].Size >= p.SmallBelow {
			large = append(large, &files[i])
		}
	}
	return large
}

// isDisjoint reports whether a large file overlaps no other, so that sorting it would
// not help readers skip it. Ranges can show that only for one ascending key.
func (p *Policy) isDisjoint(f *table.File, large []*table.File) bool {
	keys := p.Order.Keys
	if p.Order.Curve != table.Linear || len(keys) != 1 || keys[0].Descending || f.Size < p.SmallBelow || len(large) < 2 {
		return false
	}
	return !slices.ContainsFunc(large,
		func(other *table.File) bool { return other != f && p.overlap(f.Bounds, other.Bounds) })
}

// overlap reports whether ordering two sets of rows together may narrow their ranges.
func (p *Policy) overlap(a, b []table.Range) bool {
	linear := p.Order.Curve == table.Linear
	for k := range p.Order.Keys {
		if !known(a, k) || !known(b, k) {
			if linear {
				return true
			}
			continue
		}
		below := schema.Compare(a[k].Max, b[k].Min)
		above := schema.Compare(b[k].Max, a[k].Min)
		switch {
		case below < 0 || above < 0:
			return false
		case linear && (below > 0 || above > 0): // Otherwise both hold one value, and the next key decides.
			return below > 0 && above > 0
		}
	}
	return !linear && len(p.Order.Keys) > 0
}

func known(bounds []table.Range, k int) bool {
	return k < len(bounds) && bounds[k].Min != nil && bounds[k].Max != nil
}
