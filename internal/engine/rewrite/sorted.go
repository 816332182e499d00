package rewrite

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/sorting"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	// sortExpansion is the memory that a sort asks for, per byte of input.
	sortExpansion = 2
	// writerOverhead is what a writer needs however small its row groups are.
	writerOverhead = 8 << 20
)

// sortJob passes a job's rows through a sorter.
type sortJob struct {
	*run
	writer  *Writer
	src     *inputSource
	sorter  *sorting.Sorter
	workers *writer.ColumnWorkers
	keys    []sorting.Key
}

func (r *run) drainSorted(ctx context.Context, w *Writer, src *inputSource, inputs []table.File) (err error) {
	leaves := src.projection.Leaves
	s := &sortJob{run: r, writer: w, src: src, workers: writer.NewColumnWorkers(len(leaves), r.cores)}
	s.keys, err = findKeys(r.orderFor(w.spec.Fields), w.spec.Fields, leaves)
	if err != nil {
		return err
	}
	if s.curved() && len(s.keys) > sorting.MaxCurveKeys {
		return failure.Usagef("cannot cluster by %d columns: the limit is %d", len(s.keys), sorting.MaxCurveKeys)
	}
	memory := max(r.memory/2, r.memory-min(r.memory/4, 2*w.spec.RowGroupBytes)-writerOverhead)
	options := sorting.Options{Memory: int(memory), Workers: r.cores, TempDir: r.tempDir}
	if src.rowSizes == nil {
		options.MaxAddedBytes = max(memory/4, 4*r.batchBytes())
	}
	s.sorter = sorting.New(leaves, options)
	defer s.sorter.Close()
	if err := s.makeRuns(ctx, inputs); err != nil {
		return err
	}
	merge, err := s.sorter.Merge(ctx)
	if err != nil {
		return err
	}
	defer merge.Close()
	sorted := &sortedSource{merge: merge, leaves: int64(len(leaves)), rows: int64(s.sorter.Rows())}
	if curve, ok := s.sorter.Order.(*sorting.Curve); ok {
		w.cutter = &curveCutter{curve: curve, rows: sorted.rows, inputBytes: src.totalBytes}
	}
	w.encoder.NoteReordered(sorted.rows)
	if err := w.drain(sorted); err != nil {
		return err
	}
	// A large spill file takes a while to remove, and the store can take the last row group meanwhile.
	return w.flushRowGroup(false)
}

// orderFor leaves out the keys that some of a folder's files lack, since they are null in all their rows.
func (r *run) orderFor(fields []schema.Field) table.Order {
	order := r.job.Order
	if len(r.job.Layout.Fields) == 0 {
		order.Keys = slices.DeleteFunc(slices.Clone(order.Keys), func(key table.SortKey) bool {
			field := schema.Find(fields, key.Path)
			return field == nil || field.Kind == schema.Null
		})
	}
	return order
}

// findKeys resolves an order's columns. A struct stands for its fields, in order.
func findKeys(order table.Order, fields []schema.Field, leaves []parquet.Leaf) (keys []sorting.Key, err error) {
	for _, key := range order.Keys {
		name := strings.Join(key.Path, ".")
		field := schema.Find(fields, key.Path)
		if field == nil {
			return nil, failure.Usagef("cannot order by %s: the data files have no such column", name)
		}
		for i := range leaves {
			if !slices.Contains(leaves[i].Steps, field) {
				continue
			}
			kind := &leaves[i].Field.Type
			if !leaves[i].Flat() || !writer.Ordered(kind) && kind.Kind != schema.Timestamp {
				return nil, failure.Usagef("cannot order by %s: values of type %s have no order", name, field.Describe())
			}
			keys = append(keys, sorting.Key{Leaf: i, Type: kind, Descending: key.Descending, NullsLast: key.NullsLast})
		}
	}
	return keys, nil
}

// curved reports whether the order interleaves columns. A curve through one column is a plain sort.
func (s *sortJob) curved() bool {
	return len(s.keys) > 1 && (s.job.Order.Curve == table.ZOrder || s.job.Order.Curve == table.Hilbert)
}

// makeRuns gives the sorter every row. What depends on the data is decided once the first run is held.
func (s *sortJob) makeRuns(ctx context.Context, inputs []table.File) error {
	if !s.curved() {
		s.sorter.Order = sorting.Linear(s.keys)
	}
	more, err := s.fillRun(ctx)
	if err != nil {
		return err
	}
	s.sorter.Order, err = s.finalOrder(ctx, inputs, more)
	if err != nil {
		return err
	}
	for more {
		if err := s.sorter.EndRun(); err != nil {
			return err
		}
		more, err = s.fillRun(ctx)
		if err != nil {
			return err
		}
	}
	return s.sorter.EndRun()
}

// fillRun adds rows until a run is full or the inputs end, and reports whether it is full.
func (s *sortJob) fillRun(ctx context.Context) (full bool, err error) {
	for ctx.Err() == nil {
		wanted := int64(s.sorter.RowsWanted())
		rows, err := s.src.advance(ctx, batchLimit{rows: wanted, bytes: s.batchBytes(), maxRows: 2 * wanted})
		if rows == 0 || err != nil {
			return false, err
		}
		err = s.workers.Each(func(leaf int) error {
			return s.src.emit(ctx, leaf, func(v *column.Vector) error {
				s.writer.encoder.NoteEncoding(leaf, v)
				return s.sorter.Add(leaf, v)
			})
		})
		if err != nil {
			return false, err
		}
		if s.sorter.Full(s.src.remaining()) {
			return true, nil
		}
	}
	return false, ctx.Err()
}

// finalOrder fits a curve or chooses the keys, by the first run. more says whether other rows follow that run.
func (s *sortJob) finalOrder(ctx context.Context, inputs []table.File, more bool) (_ sorting.Order, err error) {
	if s.curved() {
		return s.fitCurve(ctx, inputs, more)
	}
	if s.job.Order.Curve == table.Auto {
		s.result.Order, err = s.chosenOrder()
		if err == nil {
			s.keys, err = findKeys(s.result.Order, s.writer.spec.Fields, s.src.projection.Leaves)
		}
	}
	return sorting.Linear(s.keys), err
}
