package parquet

import "strings"

// VOrder reports whether the footer says that Fabric wrote the file in V-Order.
func (f *File) VOrder() bool {
	return strings.EqualFold(f.KeyValues["com.microsoft.parquet.vorder.enabled"], "true")
}
