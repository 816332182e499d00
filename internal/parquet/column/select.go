package column

// Selector drops rows from vectors, without copying their values.
type Selector struct {
	out      Vector
	view     Values
	rep, def []uint8
	entries  []uint8
	index    []int32
}

// Select returns the rows of v for which keep is 1; the others are 0.
// The result is valid while v is, and until the next call.
func (s *Selector) Select(v *Vector, keep []uint8, maxDef uint8) *Vector {
	if Count(keep, 0) == 0 {
		return v
	}
	out := &s.out
	*out = Vector{Values: v.Values, Encoding: v.Encoding}
	if v.Rep != nil {
		s.entries = Resize(s.entries, v.Entries)
		row := -1
		for i, rep := range v.Rep {
			row += Is(rep == 0)
			s.entries[i] = keep[row]
		}
		keep = s.entries
		s.rep = filter(s.rep, v.Rep, keep)
		out.Rep = s.rep
	}
	out.Entries = Count(keep, 1)
	if v.Def != nil {
		s.def = filter(s.def, v.Def, keep)
		out.Def = s.def
		s.entries = Resize(s.entries, v.Entries)
		present := 0
		for i, def := range v.Def {
			s.entries[present] = keep[i]
			present += Is(def == maxDef)
		}
		keep = s.entries[:present]
	}
	index := v.Index
	if index == nil {
		s.view = v.Values.Slice(0, len(keep))
		out.Values = &s.view
		index = Positions(len(keep))
	}
	s.index = filter(s.index, index, keep)
	out.Index = s.index
	return out
}

// filter returns the elements for which keep is 1. It never returns nil, which would mean something else in a Vector.
func filter[T any](dst, src []T, keep []uint8) []T {
	dst = Resize(dst, len(src)+1)
	keep = keep[:len(src)]
	n := 0
	for i, value := range src {
		dst[n] = value
		n += int(keep[i])
	}
	return dst[:n]
}

// Is returns 1 for true and 0 for false. It compiles without a branch, which random data would mispredict.
func Is(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
