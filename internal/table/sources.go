package table

// Source says which rows of one input a rewrite kept.
type Source struct {
	// Rows is the count in the file's footer.
	Rows int64 `json:"rows"`
	// Dropped is a stored deletion vector of the DroppedRows rows that were left out as deleted.
	Dropped     []byte `json:"dropped,omitempty"`
	DroppedRows int64  `json:"dropped_rows,omitempty"`
}

// KeepsOrder reports whether it is proven where each row went: Added, laid end to end,
// hold the kept rows of Removed in their order. Only then can later deletes be carried forward.
func (r *Rewrite) KeepsOrder() bool {
	return len(r.Sources) == len(r.Removed) && len(r.Removed) > 0
}
