package rewrite

import (
	"math"

	"github.com/desilt/desilt/internal/parquet/writer"
)

const (
	rowGroupRows  = writer.DefaultRowGroupRows
	rowGroupBytes = writer.DefaultRowGroupBytes
	// These bound the row groups of a table that sets their size.
	maxRowGroupRows  = 1 << 24
	minRowGroupBytes = 64 << 10
	// A file is full at this share of the target, since the last row group's size is only an estimate.
	fullEnough = 0.9
	// The last rows join the file before them if they are below this share of the target.
	tailShare = 0.25
	// The last rows join the row group before them if they are below this share of it.
	groupTailShare = 0.125
	// At this share of the target a file ends in any case, since its rows were larger than estimated.
	overflowShare = 1.5
	// A file ends with about so many row groups, since a footer can number only twice as many.
	maxFileGroups = 1 << 14
)

func (w *Writer) fileRows() int64 {
	if w.file == nil {
		return w.encoder.Rows()
	}
	return w.file.rows + w.encoder.Rows()
}

func (w *Writer) fileSize() int64 {
	if w.file == nil {
		return 0
	}
	return w.file.size
}

// overflows reports whether the file must end with the current row group, which has the given size.
func (w *Writer) overflows(groupSize int64) bool {
	size := float64(w.fileSize() + groupSize)
	return w.fileRows() >= w.spec.maxRows || size >= overflowShare*float64(w.spec.targetSize) || w.footerIsFull()
}

func (w *Writer) footerIsFull() bool {
	if w.file == nil {
		return false
	}
	chunks := w.file.groups * int64(len(w.encoder.Leaves()))
	return w.file.groups >= maxFileGroups || chunks*writer.ChunkFooterBytes >= w.spec.footerBytes
}

// cutter decides where a writer's row groups and files end.
type cutter interface {
	// beginGroup returns the most rows for the next row group. It may end the file first.
	beginGroup(w *Writer) (rows int64)
	// cutIfFull ends the row group, and perhaps the file. remaining is the work to come as a multiple of the work done.
	cutIfFull(w *Writer, groupLimit int64, remaining float64) error
}

// sizeCutter goes by size alone.
type sizeCutter struct{}

func (sizeCutter) beginGroup(w *Writer) int64 { return w.spec.groupRows }

func (sizeCutter) cutIfFull(w *Writer, groupLimit int64, remaining float64) error {
	rows := w.encoder.Rows()
	size := w.encoder.Size()
	target := float64(w.spec.targetSize)
	bytesToCome := remaining * float64(w.bytes+size)
	rowsToCome := remaining * float64(w.rows+rows)

	groupFull := rows >= groupLimit || size >= w.evenGroupSize(float64(size)+bytesToCome)
	hasRoomForTail := rows < 2*w.spec.groupRows && size < w.spec.RowGroupBytes*9/8
	takesTail := hasRoomForTail && rowsToCome < groupTailShare*float64(rows)
	fileFull := w.fileSize()+size >= w.spec.targetSize && bytesToCome >= tailShare*target
	overflows := w.overflows(size)
	if endsGroup := groupFull && !takesTail || fileFull || overflows || w.encoder.MustFinish(); !endsGroup {
		return nil
	}
	if err := w.flushRowGroup(groupFull); err != nil {
		return err
	}
	// The row group's size is now exact.
	bytesToCome = remaining * float64(w.bytes)
	if overflows || float64(w.fileSize()) >= fullEnough*target && bytesToCome >= tailShare*target {
		w.finishFile()
	}
	return nil
}

// evenGroupSize returns the size that divides the rest of the file into equal row groups, so that a reader's
// tasks are equal too. left is the bytes that the job has still to write.
func (w *Writer) evenGroupSize(left float64) int64 {
	target := float64(w.spec.targetSize)
	limit := float64(w.spec.RowGroupBytes)
	room := target - float64(w.fileSize())
	if left >= room+tailShare*target {
		left = room
	}
	groups := math.Ceil(left / limit)
	if setByTable := w.spec.groupRows != rowGroupRows; !setByTable {
		// The quarter keeps the last two from becoming one because of a small error in the estimate.
		groups = max(groups, math.Floor(left/float64(w.encoder.IdealSize())+0.25))
	}
	if groups <= 1 {
		return w.spec.RowGroupBytes
	}
	return int64(left / groups)
}
