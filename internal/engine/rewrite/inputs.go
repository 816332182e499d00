package rewrite

import (
	"context"
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/table"
)

// smallRowGroup is the most rows that are kept in one batch rather than cut.
const smallRowGroup = 1 << 16

// maxSpans keeps a batch of tiny files within the processor's cache.
const maxSpans = 256

// span is consecutive rows of one input row group.
type span struct {
	*input
	group int
	// first is the position in the file. The span opens its row group if fresh is set.
	first, rows int64
	fresh       bool
	// keep marks the rows that are not deleted. It is nil if none is.
	keep []uint8
}

// inputSource yields the live rows of input files in order.
type inputSource struct {
	loader     *loader
	projection *parquet.Projection
	feeds      []feed
	// entered and left are told of each input as it is begun and done with.
	entered, left func(*input)

	// next is where the next span starts; its rows are those left in its row group.
	next     span
	spans    []span
	finished []*input
	keep     []uint8

	bytesDone, bytesInAll float64
}

// feed is the state of one column.
type feed struct {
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
		feeds:      make([]feed, len(p.Leaves)),
		entered:    func(*input) {},
		left:       func(*input) {},
	}
	for i, leaf := range p.Leaves {
		if len(leaf.Path) == 1 && leaf.Path[0] == layout.RowID {
			s.feeds[i].lineage = func(l *table.Lineage, position int64) int64 { return l.FirstRowID + position }
		} else if len(leaf.Path) == 1 && leaf.Path[0] == layout.RowVersion {
			s.feeds[i].lineage = func(l *table.Lineage, _ int64) int64 { return l.Version }
		}
	}
	for i := range files {
		s.bytesInAll += liveBytes(&files[i])
	}
	return s
}

func liveBytes(f *table.File) float64 {
	if f.Rows <= 0 {
		return float64(f.Size)
	}
	return float64(f.Size) * float64(max(1, f.Rows-f.DeletedRows)) / float64(f.Rows)
}

func (s *inputSource) close() {
	s.loader.stop()
	for i := range s.feeds {
		s.feeds[i].cursor.Close()
	}
}

func (s *inputSource) remaining() float64 {
	return max(0, s.bytesInAll-s.bytesDone) / (s.bytesDone + 1)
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
		for leaf := range s.feeds {
			if err := s.emit(ctx, leaf, func(*column.Vector) error { return nil }); err != nil {
				return 0, err
			}
		}
	}
}

func (s *inputSource) release() {
	for _, in := range s.finished {
		s.left(in)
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
	for whole := limit.bytes; limit.rows > 0 && limit.bytes > 0 && limit.maxRows > 0 && len(s.spans) < maxSpans || len(s.spans) == 0; {
		if more, err := s.findRows(ctx); !more {
			if len(s.spans) == 0 {
				s.release()
			}
			return live, err
		}
		group := &s.next.data.RowGroups[s.next.group]
		next := s.next
		if next.rows > min(smallRowGroup, limit.maxRows) || group.RawBytes > whole {
			next.rows = max(1, min(next.rows, limit.rowsOf(group.Rows, group.RawBytes)))
		}
		kept := s.markDeleted(&next)
		s.spans = append(s.spans, next)
		s.next.first = next.first + next.rows
		s.next.rows -= next.rows
		s.next.fresh = false
		s.bytesDone += liveBytes(next.File) * float64(next.rows) / float64(next.data.Rows)
		live += kept
		limit.rows -= kept
		limit.maxRows -= kept
		limit.bytes -= int64(float64(group.RawBytes)*float64(next.rows)/float64(group.Rows)) + 1
	}
	return live, nil
}

// findRows moves next on to a row group that has rows left.
func (s *inputSource) findRows(ctx context.Context) (more bool, err error) {
	for next := &s.next; next.rows == 0; {
		if next.input != nil && next.group+1 < len(next.data.RowGroups) {
			next.group++
			next.rows = next.data.RowGroups[next.group].Rows
			next.fresh = true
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
		s.entered(next.input)
	}
	return true, nil
}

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
	f := &s.feeds[leaf]
	l := &s.projection.Leaves[leaf]
	for i := range s.spans {
		sp := &s.spans[i]
		if sp.fresh {
			f.cursor.Reset(s.projection, sp.binding, sp.data, sp.group, leaf)
			if value, ok := sp.Constants[l.Field.ID]; ok {
				f.cursor.SetDefault(value)
			}
		}
		for done := 0; done < int(sp.rows); {
			v, rows, err := f.cursor.Next(ctx, int(sp.rows)-done)
			if err != nil {
				return err
			}
			if f.lineage != nil && sp.Lineage != nil && v.Present() < rows {
				v = f.fillLineage(v, sp.Lineage, sp.first+int64(done))
			}
			if sp.keep != nil {
				v = f.selector.Select(v, sp.keep[done:done+rows], l.MaxDef)
			}
			done += rows
			if v.Entries > 0 {
				if err := sink(v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// fillLineage gives each row that stores no identity the one implied by its place.
func (f *feed) fillLineage(v *column.Vector, lineage *table.Lineage, first int64) *column.Vector {
	f.filled.Reset(8)
	present := 0
	for i, def := range v.Def {
		if def == 0 {
			f.filled.Data = binary.LittleEndian.AppendUint64(f.filled.Data, uint64(f.lineage(lineage, first+int64(i))))
		} else {
			f.filled.Append(v.Value(present))
			present++
		}
	}
	f.vector = column.Vector{Entries: v.Entries, Values: &f.filled}
	return &f.vector
}
