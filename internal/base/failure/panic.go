package failure

import (
	"fmt"
	"runtime/debug"
)

// Catch runs work and returns its error. If work panics, the error has the panic's value and stack, and no class.
// A panic cannot be caught from another goroutine, so each goroutine needs its own Catch.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error: %v\n%s", value, debug.Stack())
		}
	}()
	return work()
}
