package store

// InPlace is a store in which a file can be seen before it is whole.
type InPlace interface {
	// OpenForWriting returns the files below dir, a path without links, that a
	// process is known to hold open for writing.
	OpenForWriting(dir string) map[string]bool
}
