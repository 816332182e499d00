package rewrite

// leastLastGroupBytes is the smallest row group that is made only to finish sooner.
const leastLastGroupBytes = 12 << 20

// CutBeforeEnd takes the share of all rows that has been written. It ends the row group once half as much again is
// to come, so that the store takes it while the last one is built, and Close waits for a third as many bytes.
func (w *Writer) CutBeforeEnd(progress float64) error {
	size := w.encoder.Size()
	bytesToCome := (1/progress - 1) * float64(w.bytes+size)
	setByTable := w.spec.groupRows != rowGroupRows
	if setByTable || bytesToCome < leastLastGroupBytes || bytesToCome > float64(size/2) {
		return nil
	}
	return w.flushRowGroup(true)
}
