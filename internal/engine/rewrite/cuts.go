package rewrite

import (
	"math"

	"github.com/desilt/desilt/internal/parquet/writer"
)

const (
	rowGroupRows  = writer.DefaultRowGroupRows
	rowGroupBytes = writer.DefaultRowGroupBytes
	// A file is full at this share of the target, since the last row group's size is only an estimate.
	fullEnough = 0.9
	// A remainder below this share of a file, or an eighth of it for a row group, joins the one before.
	tailShare = 0.25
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

// cutter decides where a writer's row groups and files end.
type cutter interface {
	// beginGroup returns the most rows for the next row group. It may end the file first.
	beginGroup(w *Writer) (rows int64, err error)
	// cutIfFull ends the row group, and perhaps the file. remaining is the work to come as a multiple of the work done.
	cutIfFull(w *Writer, groupLimit int64, remaining float64) error
}

// sizeCutter goes by size alone.
type sizeCutter struct{}

func (sizeCutter) beginGroup(*Writer) (int64, error) { return rowGroupRows, nil }

func (sizeCutter) cutIfFull(w *Writer, groupLimit int64, remaining float64) error {
	size := w.encoder.Size()
	bytesToCome := remaining * float64(w.bytes+size)
	rowsToCome := remaining * float64(w.rows+w.encoder.Rows())
	target := float64(w.spec.targetSize)
	mayEndFile := bytesToCome >= tailShare*target
	capped := w.fileRows() >= w.spec.maxRows
	crumb := rowsToCome < tailShare/2*float64(w.encoder.Rows()) && w.encoder.Rows() < 2*rowGroupRows && size < w.spec.RowGroupBytes*9/8
	full := w.encoder.Rows() >= groupLimit || size >= w.evenGroupSize(float64(size)+bytesToCome)
	if !capped && (!full || crumb) && (!mayEndFile || w.fileSize()+size < w.spec.targetSize) {
		return nil
	}
	if err := w.flushRowGroup(full); err != nil {
		return err
	}
	if capped || remaining*float64(w.bytes) >= tailShare*target && float64(w.file.size) >= fullEnough*target {
		return w.finishFile()
	}
	return nil
}

// evenGroupSize spreads what is left for the file over equal row groups, which readers share out best.
func (w *Writer) evenGroupSize(left float64) int64 {
	target := float64(w.spec.targetSize)
	limit := float64(w.spec.RowGroupBytes)
	if room := target - float64(w.fileSize()); left >= room+tailShare*target {
		left = room
	}
	if left <= limit {
		return w.spec.RowGroupBytes
	}
	return int64(left / math.Ceil(left/limit))
}
