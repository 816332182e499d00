// Package failure classifies errors where they arise, so that callers and
// exit codes can tell them apart with errors.Is.
package failure

import (
	"errors"
	"fmt"
)

// The classes of error. Any other error is a plain failure.
var (
	// ErrUsage means that the request itself is wrong.
	ErrUsage = errors.New("usage")
	// ErrRefused means that the job cannot be done safely. The table is untouched.
	ErrRefused = errors.New("refused")
	// ErrConflict means that another writer won. Running again is safe.
	ErrConflict = errors.New("lost to another writer")
	// ErrPartial means that some of the work is committed and some is not.
	ErrPartial = errors.New("partly done")
)

type classified struct {
	error
	class error
}

func (c classified) Unwrap() []error { return []error{c.class, c.error} }

// Usagef returns an error of class ErrUsage.
func Usagef(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrUsage}
}

// Refusef returns an error of class ErrRefused.
func Refusef(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrRefused}
}

// Conflictf returns an error of class ErrConflict.
func Conflictf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrConflict}
}

// Partialf returns an error of class ErrPartial.
func Partialf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrPartial}
}
