package rewrite

// leastLastGroupBytes is the smallest row group that is made only to finish sooner.
const leastLastGroupBytes = 12 << 20

// CutBeforeEnd takes the share of all rows that has been written. It ends the row group once half as much again is
// to come, so that the store takes it while the last one is built, and Close waits for a third as many bytes.
func (w *Writer) CutBeforeEnd(progress float64) error {
	size := w.encoder.Size()
	remaining := 1/progress - 1
	bytesToCome := remaining * float64(w.bytes+size)
	rowsToCome := remaining * float64(w.rows+w.encoder.Rows())
	due := bytesToCome >= leastLastGroupBytes && bytesToCome <= float64(size/2)
	// If the file ended first, it would cut the next row group short.
	restFits := float64(w.fileSize()+size)+bytesToCome <= float64(w.spec.targetSize) &&
		float64(w.fileRows())+rowsToCome <= float64(w.spec.maxRows)
	setByTable := w.spec.groupRows != rowGroupRows
	if !due || !restFits || setByTable {
		return nil
	}
	return w.flushRowGroup(true)
}
