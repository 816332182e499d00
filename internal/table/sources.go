package table

// Source says which rows of one input a rewrite kept.
type Source struct {
	// Rows is the count in the file's footer.
	Rows int64 `json:"rows"`
	// Dropped is a stored deletion vector of the DroppedRows rows that were left out as deleted.
	Dropped     []byte `json:"dropped,omitempty"`
	DroppedRows int64  `json:"dropped_rows,omitempty"`
}
