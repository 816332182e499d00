package rewrite

import (
	"context"
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
)

// smallRowGroup is the most rows of an input row group that stay together, even if they overfill a batch.
const smallRowGroup = 1 << 16

// maxSpans keeps a batch of tiny files within the processor's cache.
const maxSpans = 256

// span is consecutive rows of one input row group.
type span struct {
	*input
	group int
	// first is the first row's position in the file.
	first, rows int64
	startsGroup bool
	// keep marks the rows that are not deleted. It is nil if none is.
	keep []uint8
}

// openColumn points a cursor at the start of one leaf of the span's row group.
func (sp *span) openColumn(cursor *parquet.Cursor, p *parquet.Projection, leaf int) {
	cursor.Reset(p, sp.binding, sp.data, sp.group, leaf)
	if value, ok := sp.Constants[p.Leaves[leaf].Field.ID]; ok {
		cursor.SetDefault(value)
	}
}

// inputSource yields the live rows of input files in order.
type inputSource struct {
	loader     *loader
	projection *parquet.Projection
	readers    []columnReader
	// onBegin and onEnd are told of each input before its first row and after its last.
	onBegin, onEnd func(*input)
	// onSpan is told of each span before a leaf's values in it are emitted.
	onSpan func(leaf int, sp *span)
	// copyUnread, if set, is offered each page that need not be decompressed. What it takes is not emitted.
	copyUnread func(leaf int, page *column.UnreadPage) (bool, error)
	// rowSizes, if set, measures the rows of each row group before they are put into batches.
	rowSizes *rowSizes

	// next is where the next span starts; its rows are those left in its row group.
	next     span
	spans    []span
	finished []*input
	keep     []uint8

	bytesDone, totalBytes float64
}

// columnReader is the state of one column.
type columnReader struct {
	cursor   parquet.Cursor
	selector column.Selector
	// lineage, if set, gives the value of a null in the row at a position.
	lineage func(l *table.Lineage, position int64) int64
	filled  column.Values
	vector  column.Vector
}

func newInputSource(l *loader, p *parquet.Projection, layout *table.Layout, files []table.File) *inputSource {
	s := &inputSource{
		loader:     l,
		projection: p,
		readers:    make([]columnReader, len(p.Leaves)),
	}
	for i, leaf := range p.Leaves {
		if len(leaf.Path) == 1 && leaf.Path[0] == layout.RowID {
			s.readers[i].lineage = func(l *table.Lineage, position int64) int64 { return l.FirstRowID + position }
		} else if len(leaf.Path) == 1 && leaf.Path[0] == layout.RowVersion {
			s.readers[i].lineage = func(l *table.Lineage, _ int64) int64 { return l.Version }
		}
	}
	for i := range files {
		s.totalBytes += liveBytes(&files[i])
	}
	return s
}

// liveBytes estimates the share of a file's size that is not deleted.
func liveBytes(f *table.File) float64 {
	if f.Rows <= 0 {
		return float64(f.Size)
	}
	return float64(f.Size) * float64(max(1, f.Rows-f.DeletedRows)) / float64(f.Rows)
}

func (s *inputSource) close() {
	s.loader.stop()
	if s.rowSizes != nil {
		s.rowSizes.cursor.Close()
	}
	for i := range s.readers {
		s.readers[i].cursor.Close()
	}
}

func (s *inputSource) remaining() float64 {
	return max(0, s.totalBytes-s.bytesDone) / (s.bytesDone + 1)
}

func (s *inputSource) advance(ctx context.Context, limit batchLimit) (int64, error) {
	for {
		live, err := s.plan(ctx, limit)
		if err != nil {
			return 0, err
		}
		if live > 0 || len(s.spans) == 0 {
			return live, nil
		}
		// Every row of the batch is deleted, but the cursors must still pass them.
		for leaf := range s.readers {
			if err := s.emit(ctx, leaf, func(*column.Vector) error { return nil }); err != nil {
				return 0, err
			}
		}
	}
}

// release closes the inputs whose rows have all been emitted.
func (s *inputSource) release() {
	for _, in := range s.finished {
		s.onEnd(in)
		in.data.Close()
		*in = input{}
	}
	s.finished = s.finished[:0]
}

// plan chooses the spans of the next batch, and returns their live rows.
func (s *inputSource) plan(ctx context.Context, limit batchLimit) (live int64, err error) {
	s.release()
	s.spans = s.spans[:0]
	s.keep = s.keep[:0]
	room := limit
	for len(s.spans) == 0 || !room.exhausted() && len(s.spans) < maxSpans {
		more, err := s.findRows(ctx)
		if !more {
			if len(s.spans) == 0 {
				s.release()
			}
			return live, err
		}
		if s.rowSizes != nil && s.next.startsGroup {
			if err := s.rowSizes.measure(ctx, s.projection, &s.next); err != nil {
				return 0, err
			}
		}
		next, bytes := s.takeSpan(room, limit.bytes)
		kept := s.markDeleted(&next)
		s.spans = append(s.spans, next)
		live += kept
		room.rows -= kept
		room.maxRows -= kept
		room.bytes -= bytes
	}
	return live, nil
}

// takeSpan returns the next rows of the current row group, as many as fit in room, and their raw size.
func (s *inputSource) takeSpan(room batchLimit, batchBytes int64) (taken span, bytes int64) {
	taken = s.next
	if s.rowSizes != nil {
		taken.rows, bytes = s.rowSizes.take(taken.rows, room)
	} else {
		taken.rows, bytes = takeByFooter(&taken, room, batchBytes)
	}
	s.next.first += taken.rows
	s.next.rows -= taken.rows
	s.next.startsGroup = false
	s.bytesDone += liveBytes(taken.File) * float64(taken.rows) / float64(taken.data.Rows)
	return taken, bytes
}

// takeByFooter assumes that a row group's rows are of one size.
// It takes all of a small row group that is no larger than a whole batch.
func takeByFooter(rest *span, room batchLimit, batchBytes int64) (rows, bytes int64) {
	group := &rest.data.RowGroups[rest.group]
	rows = rest.rows
	if rows > min(smallRowGroup, room.maxRows) || group.RawBytes > batchBytes {
		rows = max(1, min(rows, room.rowsOf(group.Rows, group.RawBytes)))
	}
	return rows, int64(float64(group.RawBytes)*float64(rows)/float64(group.Rows)) + 1
}

// findRows moves next on to a row group that has rows left.
func (s *inputSource) findRows(ctx context.Context) (more bool, err error) {
	for next := &s.next; next.rows == 0; {
		if next.input != nil && next.group+1 < len(next.data.RowGroups) {
			next.group++
			next.rows = next.data.RowGroups[next.group].Rows
			next.startsGroup = true
			continue
		}
		if next.input != nil {
			s.finished = append(s.finished, next.input)
		}
		*next = span{group: -1}
		next.input, err = s.loader.next(ctx)
		if next.input == nil {
			return false, err
		}
		s.onBegin(next.input)
	}
	return true, nil
}

// markDeleted sets the span's keep, and returns how many of its rows are live.
func (s *inputSource) markDeleted(sp *span) (kept int64) {
	kept = sp.rows
	if sp.deleted == nil {
		return kept
	}
	positions := sp.deleted.Iterator()
	positions.AdvanceIfNeeded(uint64(sp.first))
	for positions.HasNext() {
		at := int64(positions.Next()) - sp.first
		if at >= sp.rows {
			break
		}
		if sp.keep == nil {
			sp.keep = column.Extend(&s.keep, int(sp.rows))
			column.Fill(sp.keep, 1)
		}
		sp.keep[at] = 0
		kept--
	}
	return kept
}

func (s *inputSource) emit(ctx context.Context, leaf int, sink func(*column.Vector) error) error {
	for i := range s.spans {
		sp := &s.spans[i]
		if sp.startsGroup {
			sp.openColumn(&s.readers[leaf].cursor, s.projection, leaf)
		}
		s.onSpan(leaf, sp)
		if err := s.emitSpan(ctx, leaf, sp, sink); err != nil {
			return err
		}
	}
	return nil
}

// offerPage returns how many of a span's rows, from the first that is not done, copyUnread takes as one page.
func (s *inputSource) offerPage(ctx context.Context, leaf int, sp *span, done int) (int, error) {
	r := &s.readers[leaf]
	if s.copyUnread == nil || r.lineage != nil || sp.keep != nil {
		return 0, nil
	}
	take := func(page *column.UnreadPage) (bool, error) { return s.copyUnread(leaf, page) }
	return r.cursor.OfferPage(ctx, int(sp.rows)-done, take)
}

// emitSpan passes the live rows of a span to sink.
func (s *inputSource) emitSpan(ctx context.Context, leaf int, sp *span, sink func(*column.Vector) error) error {
	r := &s.readers[leaf]
	maxDef := s.projection.Leaves[leaf].MaxDef
	for done := 0; done < int(sp.rows); {
		copied, err := s.offerPage(ctx, leaf, sp, done)
		if err != nil {
			return err
		}
		if copied > 0 {
			done += copied
			continue
		}
		v, rows, err := r.cursor.Next(ctx, int(sp.rows)-done)
		if err != nil {
			return err
		}
		if r.lineage != nil && sp.Lineage != nil && v.Present() < rows {
			v = r.fillLineage(v, sp.Lineage, sp.first+int64(done))
		}
		if sp.keep != nil {
			v = r.selector.Select(v, sp.keep[done:done+rows], maxDef)
		}
		done += rows
		if v.Entries == 0 {
			continue
		}
		if err := sink(v); err != nil {
			return err
		}
	}
	return nil
}

// fillLineage gives each row that stores no identity the one implied by its place.
func (r *columnReader) fillLineage(v *column.Vector, lineage *table.Lineage, first int64) *column.Vector {
	r.filled.Reset(8)
	present := 0
	for i, def := range v.Def {
		if def == 0 {
			r.filled.Data = binary.LittleEndian.AppendUint64(r.filled.Data, uint64(r.lineage(lineage, first+int64(i))))
		} else {
			r.filled.Append(v.Value(present))
			present++
		}
	}
	r.vector = column.Vector{Entries: v.Entries, Values: &r.filled}
	return &r.vector
}
