package rewrite

import (
	"math"

	"github.com/desilt/desilt/internal/engine/sorting"
)

const (
	// A reader can skip by a curve's column only if the row groups divide that column's range. So row groups
	// shrink until each column is divided into 1<<slicesPerKeyBits ranges, but not below minCellRows.
	slicesPerKeyBits = 2
	minCellRows      = 1 << 17
	// A file holds at limit this share of the target, and at least half of that.
	// Each larger cell is two smaller ones, so some cell ends between the two sizes.
	largestShare = 1 + tailShare
)

// curveCutter ends row groups and files where the cells of a curve end.
// One that ended inside a cell would span the ranges of two distant ones.
type curveCutter struct {
	curve *sorting.Curve
	rows  int64
	// inputBytes gives the size of a row until some are written.
	inputBytes float64
}

func (c *curveCutter) beginGroup(w *Writer) (rows int64) {
	left := c.rowsLeftInFile(w)
	if left <= 0 && w.file != nil {
		w.finishFile()
		left = c.rowsLeftInFile(w)
	}
	// Cells of one level differ a little in size, so the limit lies half way between two levels.
	wanted := max(minCellRows, c.rows>>(slicesPerKeyBits*c.curve.Keys())) * 3 / 2
	limit := min(wanted, w.spec.groupRows, c.rowsIn(w, fullEnough*float64(w.spec.RowGroupBytes)))
	if left <= limit {
		return max(1, left)
	}
	if rows, found := c.curve.NextBreak(w.rows, limit/3, limit); found {
		return rows
	}
	return limit - limit/3
}

func (c *curveCutter) rowsLeftInFile(w *Writer) int64 {
	limit := min(w.spec.maxRows, c.rowsIn(w, largestShare*float64(w.spec.targetSize)))
	if rows, found := c.curve.NextBreak(w.rows-w.fileRows(), limit/2, limit); found {
		return rows - w.fileRows()
	}
	// Within one large cell, any place near the target will do.
	target := float64(limit) / largestShare
	if float64(w.fileRows()) >= fullEnough*target {
		return 0
	}
	return int64(target) + 1 - w.fileRows()
}

// rowsIn estimates how many rows take so many bytes, from the nearest ones written.
func (c *curveCutter) rowsIn(w *Writer, bytes float64) int64 {
	perRow := c.inputBytes / float64(c.rows+1)
	if w.file != nil {
		perRow = float64(w.file.size) / float64(w.file.rows)
	} else if w.rows > 0 {
		perRow = float64(w.bytes) / float64(w.rows)
	}
	return int64(max(1, min(math.MaxInt64/4, bytes/perRow)))
}

func (c *curveCutter) cutIfFull(w *Writer, groupLimit int64, _ float64) error {
	size := w.encoder.Size()
	overflows := w.overflows(size)
	if !overflows && w.encoder.Rows() < groupLimit && size < w.spec.RowGroupBytes && !w.encoder.MustFinish() {
		return nil
	}
	if err := w.flushRowGroup(w.encoder.Rows() >= minCellRows/2); err != nil || !overflows {
		return err
	}
	w.finishFile()
	return nil
}
