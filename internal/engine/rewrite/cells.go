package rewrite

import (
	"math"

	"github.com/desilt/desilt/internal/engine/sorting"
)

const (
	// A reader skips by a curve's column only if row groups slice its range, which a few large ones cannot
	// do for several columns. So they shrink until each column has four slices, but not below leastCellRows.
	slicesPerKeyBits = 2
	leastCellRows    = 1 << 17
	// A file holds from half of this share of the target to all of it. Cells double, so one ends in that span.
	largestShare = 1 + tailShare
	// At this share a file ends wherever it is, since the rows turned out larger than those before.
	overflowShare = 1.5
)

// cellCutter ends row groups and files where the cells of a curve end.
// One that ended inside a cell would span the ranges of two distant ones.
type cellCutter struct {
	curve *sorting.Curve
	rows  int64
	// inputBytes sizes the rows until some are written.
	inputBytes float64
}

func (c *cellCutter) beginGroup(w *Writer) (rows int64, err error) {
	left := c.rowsLeftInFile(w)
	if left <= 0 && w.file != nil {
		err = w.finishFile()
		left = c.rowsLeftInFile(w)
	}
	// Cells differ a little in size, so the limit lies half way to the next larger kind.
	wanted := max(leastCellRows, c.rows>>(slicesPerKeyBits*c.curve.Keys())) * 3 / 2
	most := min(wanted, rowGroupRows, c.rowsIn(w, fullEnough*float64(w.spec.RowGroupBytes)))
	if left <= most {
		return max(1, left), err
	}
	if rows, found := c.curve.NextBreak(w.rows, most/3, most); found {
		return rows, err
	}
	return most - most/3, err
}

func (c *cellCutter) rowsLeftInFile(w *Writer) int64 {
	most := min(w.spec.maxRows, c.rowsIn(w, largestShare*float64(w.spec.targetSize)))
	if rows, found := c.curve.NextBreak(w.rows-w.fileRows(), most/2, most); found {
		return rows - w.fileRows()
	}
	// Within one large cell, any place near the target will do.
	target := float64(most) / largestShare
	if float64(w.fileRows()) >= fullEnough*target {
		return 0
	}
	return int64(target) + 1 - w.fileRows()
}

// rowsIn estimates how many rows take so many bytes, from the nearest ones written.
func (c *cellCutter) rowsIn(w *Writer, bytes float64) int64 {
	perRow := c.inputBytes / float64(c.rows+1)
	if w.file != nil {
		perRow = float64(w.file.size) / float64(w.file.rows)
	} else if w.rows > 0 {
		perRow = float64(w.bytes) / float64(w.rows)
	}
	return int64(max(1, min(math.MaxInt64/4, bytes/perRow)))
}

func (c *cellCutter) cutIfFull(w *Writer, groupLimit int64, _ float64) error {
	size := w.encoder.Size()
	overflows := w.fileRows() >= w.spec.maxRows || float64(w.fileSize()+size) >= overflowShare*float64(w.spec.targetSize)
	if !overflows && w.encoder.Rows() < groupLimit && size < w.spec.RowGroupBytes {
		return nil
	}
	if err := w.flushRowGroup(w.encoder.Rows() >= leastCellRows/2); err != nil || !overflows {
		return err
	}
	return w.finishFile()
}
