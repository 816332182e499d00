package table

// BoundsKeeper is a Snapshot whose metadata records, for some columns, the range of values in each file.
type BoundsKeeper interface {
	// KeyBounds says what every writer would record of a column once the table is ordered by it.
	KeyBounds(path []string) KeyBounds
}

// KeyBounds is what lets a reader skip files by a column.
type KeyBounds struct {
	// Lack, if set, says why there are no bounds, and how to get them.
	Lack string
	// Prefix is how many characters of a string are kept, and PrefixProperty the table property that sets it.
	Prefix         int
	PrefixProperty string
}
