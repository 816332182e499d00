package store

import (
	"fmt"
	"io/fs"
)

type marked struct {
	error
	kind error
}

func (m marked) Unwrap() []error { return []error{m.kind, m.error} }

// Mark makes err match kind, such as fs.ErrExist, and keeps its words.
func Mark(err, kind error) error { return marked{err, kind} }

// Missingf returns an error that matches fs.ErrNotExist.
func Missingf(format string, args ...any) error {
	return Mark(fmt.Errorf(format, args...), fs.ErrNotExist)
}
