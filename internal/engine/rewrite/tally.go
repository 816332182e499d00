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
	t.writer.inheritBloomFilters(in)
	if t.inputs, t.rows = t.inputs+1, t.rows+in.data.Rows; in.deleted != nil {
		t.rows -= int64(in.deleted.GetCardinality())
	}
	if in.data.VOrder() {
		t.lostVOrder++
	}
}

func (t *tally) leave(in *input) {
	r := t.run
	if r.done.files, r.done.bytes = r.done.files+1, r.done.bytes+in.Size; r.done.bytes-r.reported.bytes >= 1<<20 {
		r.report(r.done.files, r.done.bytes)
	}
}

// check is the last guard against a fault of our own that would lose rows.
func (t *tally) check(inputs int) error {
	dir, rows := t.writer.spec.dir, t.writer.rows+t.writer.groupRows
	if t.inputs != inputs {
		return fmt.Errorf("the new files in %s would hold the rows of %d files instead of %d", dir, t.inputs, inputs)
	} else if rows != t.rows {
		return fmt.Errorf("the new files in %s would hold %d rows instead of %d", dir, rows, t.rows)
	}
	return nil
}
