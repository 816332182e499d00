package rewrite

import "fmt"

// progressStep is how many bytes of input pass between reports of progress.
const progressStep = 1 << 20

// inputCount accounts for the inputs of one attempt, as they pass into its writer.
type inputCount struct {
	run    *run
	writer *Writer
	// rows counts live rows by the inputs' footers, to check the writer's own count against.
	rows               int64
	inputs, lostVOrder int
}

func (c *inputCount) begin(in *input) {
	c.inputs++
	c.rows += in.data.Rows
	if in.deleted != nil {
		c.rows -= int64(in.deleted.GetCardinality())
	}
	if in.data.VOrder() {
		c.lostVOrder++
	}
}

func (c *inputCount) end(in *input) {
	r := c.run
	r.done.files++
	r.done.bytes += in.Size
	// A job of one row group has nothing to write until it ends. A sort starts the next one only when it frees memory.
	if r.starting && r.job.Order.Curve == "" && 2*r.done.files >= len(r.job.Inputs) {
		r.started()
	}
	if r.done.bytes-r.reported.bytes >= progressStep {
		r.report(r.done)
	}
}

// check is the last guard against a fault of our own that would lose rows.
func (c *inputCount) check(inputs int) error {
	dir := c.writer.spec.dir
	rows := c.writer.rows + c.writer.encoder.Rows()
	if c.inputs != inputs {
		return fmt.Errorf("the new files in %s would hold the rows of %d files instead of %d", dir, c.inputs, inputs)
	}
	if rows != c.rows {
		return fmt.Errorf("the new files in %s would hold %d rows instead of %d", dir, rows, c.rows)
	}
	return nil
}
