package table

// Located is a table that is the same table whether it is opened by its folder or by a name in a catalog.
type Located interface {
	// Location returns the folder, without I/O.
	Location() string
}

// LocationOf returns the folder of a Located table, and "" for any other or for nil.
func LocationOf(t Table) string {
	if located, ok := t.(Located); ok {
		return located.Location()
	}
	return ""
}
