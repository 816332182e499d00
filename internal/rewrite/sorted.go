package rewrite

import (
	"context"
	"runtime"

	"github.com/desilt/desilt/internal/column"
	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/pool"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	// sortExpansion is the memory that a sort asks for, per byte of input.
	sortExpansion = 4
	// writerOverhead is what a writer needs however small its row groups are.
	writerOverhead = 8 << 20
	// maxRunBytes keeps every offset within a column below 2^31.
	maxRunBytes = 1 << 30
	// sampledInputs is how many inputs give the ranks for a curve that spills.
	sampledInputs = 1000
)

// sorter orders as many rows as fit its budget at a time. Each such run is
// written out if it is the only one, and is otherwise spilled and merged.
type sorter struct {
	*run
	projection *parquet.Projection
	budget     int
	columns    []heldColumn
	team       crew

	keys     []keyColumn
	samplers []*sampler
	curve    *curve
	rowKeys  rowKeys
	radix    radixSort
}

func (r *run) drainSorted(ctx context.Context, w *Writer, src *inputSource, inputs []table.File) error {
	s, err := r.newSorter(src.projection, w.spec.fields)
	if err != nil {
		return err
	}
	spill := &spill{run: r, fields: w.spec.fields, width: len(w.leaves) + 1}
	defer spill.remove()
	for more := true; more; {
		if more, err = s.fill(ctx, src); err != nil {
			return err
		}
		if len(spill.runs) == 0 {
			if err := s.settleOrder(ctx, w, inputs, more); err != nil {
				return err
			}
		}
		sorted := s.sort()
		if sorted.storedBytes = src.bytesInAll; !more && len(spill.runs) == 0 {
			defer s.release()
			w.spec.batchBytes = w.spec.groupBytes / 2 // a longer batch finds more of a column in the cache
			return w.drain(sorted)
		}
		if err := spill.add(ctx, sorted); err != nil {
			return err
		}
	}
	progress := sortProgress{curve: s.curve, storedBytes: src.bytesInAll}
	*s = sorter{}
	runtime.GC() // or the merge would be built beside the last run
	return spill.drainInto(ctx, w, progress)
}

func (s *sorter) release() {
	for i := range s.columns {
		s.columns[i].release()
	}
	for i := range s.rowKeys {
		pool.PutSlice(&s.rowKeys[i].Data)
		pool.PutSlice(&s.rowKeys[i].Offsets)
	}
	pool.PutSlice(&s.radix.items)
	pool.PutSlice(&s.radix.spare)
	pool.PutSlice(&s.radix.order)
}

func (r *run) newSorter(p *parquet.Projection, fields []schema.Field) (s *sorter, err error) {
	s = &sorter{run: r, projection: p, columns: make([]heldColumn, len(p.Leaves)), team: newCrew(len(p.Leaves), r.cores)}
	// The rest is for the writer, the inputs read ahead, and slack in growing.
	s.budget = int(min(maxRunBytes, max(r.memory/4, r.memory*6/10-writerOverhead)))
	for i := range s.columns {
		s.columns[i] = heldColumn{leaf: &p.Leaves[i], dictionaryLimit: min(maxDictionaryBytes, s.budget/32/len(s.columns))}
	}
	if s.keys, err = findKeys(r.job.Order, fields, p.Leaves); err != nil {
		return nil, err
	}
	if curve := r.job.Order.Curve; (curve == table.ZOrder || curve == table.Hilbert) && len(s.keys) > 1 {
		if len(s.keys) > maxCurveKeys {
			return nil, failure.Usagef("cannot cluster by %d columns: the limit is %d", len(s.keys), maxCurveKeys)
		}
		s.resetSamplers()
	}
	return s, nil
}

func (s *sorter) resetSamplers() {
	s.samplers = nil
	for _, key := range s.keys {
		s.samplers = append(s.samplers, newSampler(&s.projection.Leaves[key.leaf].Field.Type))
	}
}

// fill takes rows until the budget is used, and reports whether it was.
func (s *sorter) fill(ctx context.Context, src source) (full bool, err error) {
	for i := range s.columns {
		s.columns[i].reset()
	}
	for taken := 0; ; {
		rows, err := src.advance(ctx, s.nextBatch(taken))
		if err != nil || rows == 0 {
			return false, err
		}
		if err := s.team.each(func(leaf int) error { return src.emit(ctx, leaf, s.holder(leaf)) }); err != nil {
			return false, err
		}
		taken += int(rows)
		step, room := 1+float64(rows)/float64(taken), float64(s.budget)/float64(s.size())
		if room < 1+1.0/16 {
			return true, ctx.Err()
		}
		for i := 0; i < len(s.columns) && step <= 1.5; i++ {
			s.columns[i].reserve(step, max(1, min(room, 1+src.remaining())))
		}
	}
}

// nextBatch starts small, because how much a row takes in memory is known only from earlier rows.
func (s *sorter) nextBatch(taken int) batchLimit {
	rows := int64(1024)
	if taken > 0 {
		rows = min(8*int64(taken), 1+int64(s.budget/16)*int64(taken)/int64(s.size()))
	}
	return batchLimit{rows: rows, bytes: s.batchBytes(), maxRows: 2 * rows}
}

func (s *sorter) holder(leaf int) func(*column.Vector) error {
	return func(v *column.Vector) error {
		for i := range s.samplers {
			if s.keys[i].leaf == leaf && s.curve == nil {
				s.samplers[i].add(v)
			}
		}
		s.columns[leaf].add(v)
		return nil
	}
}

// size returns the memory that sorting the rows held will take.
func (s *sorter) size() int {
	const keyOverhead = 8
	rows := s.columns[0].rows
	size := rows * (sortBytesPerRow + keyOverhead)
	for i := range s.columns {
		size += s.columns[i].size()
	}
	for _, key := range s.keys {
		if s.samplers == nil {
			size += rows + s.columns[key.leaf].plainSize
		}
	}
	if len(s.keys) == 0 {
		size += rows * maxAutoKeys * keyOverhead
	}
	return size
}

// settleOrder decides what depends on the data, once the first run is held.
func (s *sorter) settleOrder(ctx context.Context, w *Writer, inputs []table.File, spills bool) (err error) {
	if s.job.Order.Curve == table.Auto {
		s.result.Order, err = s.chosenOrder(w)
		if err == nil {
			s.keys, err = findKeys(s.result.Order, w.spec.fields, s.projection.Leaves)
		}
	}
	if s.samplers != nil && spills {
		err = s.sampleInputs(ctx, inputs)
	}
	if s.samplers != nil {
		s.curve = newCurve(s.keys, s.samplers, s.job.Order.Curve == table.Hilbert)
	}
	return err
}

// sampleInputs samples across all inputs, since the first run alone is biased towards what arrived early.
func (s *sorter) sampleInputs(ctx context.Context, inputs []table.File) error {
	var chosen []table.File
	stride, passed := totalSize(inputs)/sampledInputs, int64(0)
	for _, file := range inputs {
		if passed += file.Size; passed >= stride {
			chosen, passed = append(chosen, file), passed%max(1, stride)
		}
	}
	s.resetSamplers()
	l := s.startLoader(ctx, chosen, nil, func(context.Context, *input) error { return nil })
	defer l.stop()
	for {
		in, err := l.next(ctx)
		for i := 0; in != nil && err == nil && i < len(s.keys); i++ {
			err = eachVector(ctx, in.data, s.projection, s.keys[i].leaf, s.samplers[i].add)
		}
		if in == nil || err != nil {
			return err
		}
		in.data.Close()
	}
}

func (s *sorter) sort() *sortedRows {
	_ = s.team.each(func(leaf int) error { s.columns[leaf].index(); return nil })
	return s.sortFirst(s.columns[0].rows, s.keys)
}

func (s *sorter) sortFirst(rows int, keys []keyColumn) *sortedRows {
	maker := linearKeys(keys, s.columns)
	if s.curve != nil {
		maker = s.curve.keyMaker(s.columns)
	}
	s.rowKeys.build(rows, s.cores, maker)
	sorted := &sortedRows{columns: s.columns, keys: s.rowKeys, gatherers: make([]gatherer, len(s.columns)+1)}
	sorted.rest, sorted.curve, sorted.rows = s.radix.sort(s.rowKeys, rows, s.cores), s.curve, int64(rows)
	for i := range s.columns {
		sorted.bytes += int64(s.columns[i].plainSize + s.columns[i].buffer.Entries)
	}
	sorted.bytes = sorted.bytes * int64(rows) / int64(max(1, s.columns[0].rows))
	return sorted
}
