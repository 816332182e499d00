package parquet

// StoresBytes reports whether the files hold a leaf as byte arrays, of fixed length or not.
func (b *Binding) StoresBytes(leaf int) bool {
	s := &b.sources[leaf]
	return !s.missing && s.stored.holdsBytes()
}

// HasLogicalType reports whether the files annotate a leaf in the current way, and not just with a converted type.
func (b *Binding) HasLogicalType(leaf int) bool { return b.sources[leaf].stored.hasLogicalType }

// HasConvertedType reports whether the files annotate a leaf in the older way, which is all that some readers know.
func (b *Binding) HasConvertedType(leaf int) bool { return b.sources[leaf].stored.hasConvertedType }
