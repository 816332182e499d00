// Package desilt measures, explains, prevents and compacts small files in Delta
// Lake, Iceberg and plain Parquet tables.
//
// Each command of the desilt program is one function here. A table is a path, a
// URL, an Iceberg catalog.namespace.table, or a name from the configuration
// file. Cancelling the context stops a call cleanly and keeps what it committed.
package desilt

import "github.com/desilt/desilt/internal/base/failure"

// The classes of error, for errors.Is. Any other error is a plain failure.
var (
	// ErrUsage means that the request itself is wrong.
	ErrUsage = failure.ErrUsage
	// ErrRefused means that the job cannot be done safely. The table is untouched.
	ErrRefused = failure.ErrRefused
	// ErrConflict means that another writer won. Running again is safe.
	ErrConflict = failure.ErrConflict
	// ErrPartial means that only some of the work is done. It comes with a
	// result that says how much, and outranks the class of its cause.
	ErrPartial = failure.ErrPartial
)

// Compacting is the Stage of a rewrite. Its first report comes before any file is read.
const Compacting = "compacting"

// Progress is how far one stage of a call has come.
type Progress struct {
	// Stage is what is being done, such as "compacting".
	Stage string
	// Done and Total count files. Total is 0 while unknown.
	Done, Total int64
}
