// Package desilt measures, explains, prevents and compacts small files in Delta
// Lake, Iceberg and plain Parquet tables.
//
// Each command of the desilt program is one function here. A table is a path, a
// URL, an Iceberg catalog.namespace.table, or a name from the configuration
// file. Cancelling the context stops a call cleanly and keeps what it committed.
//
// The zero value of each command's options is a safe default. With DryRun, a call changes nothing and says what
// it would do. Sizes are in bytes. A result's JSON form is what the program prints with --json.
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
