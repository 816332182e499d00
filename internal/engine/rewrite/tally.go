package rewrite

import "fmt"

// tally accounts for the inputs of one attempt, as they pass into its writer.
type tally struct {
	run    *run
	writer *Writer
	// rows counts live rows by the inputs' footers, apart from those that are read.
	rows               int64
	inputs, lostVOrder int
}

func (t *tally) enter(in *input) {
	for leaf := range t.writer.encoder.Leaves() {
		if in.binding.HasBloomFilter(in.data, leaf) {
			t.writer.encoder.AddBloomFilter(leaf)
		}
	}
	t.inputs++
	t.rows += in.data.Rows
	if in.deleted != nil {
		t.rows -= int64(in.deleted.GetCardinality())
	}
	if in.data.VOrder() {
		t.lostVOrder++
	}
}

func (t *tally) leave(in *input) {
	r := t.run
	r.done.files++
	r.done.bytes += in.Size
	if r.done.bytes-r.reported.bytes >= 1<<20 {
		r.report(r.done.files, r.done.bytes)
	}
}

// check is the last guard against a fault of our own that would lose rows.
func (t *tally) check(inputs int) error {
	dir := t.writer.spec.dir
	rows := t.writer.rows + t.writer.encoder.Rows()
	if t.inputs != inputs {
		return fmt.Errorf("the new files in %s would hold the rows of %d files instead of %d", dir, t.inputs, inputs)
	}
	if rows != t.rows {
		return fmt.Errorf("the new files in %s would hold %d rows instead of %d", dir, rows, t.rows)
	}
	return nil
}
