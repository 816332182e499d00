// Package interrupt lets work that should not stop halfway, such as a commit or a clean-up, outlast Ctrl-C.
package interrupt

import (
	"context"
	"time"
)

// Grace is how long such work may go on after an interrupt.
const Grace = time.Minute

// Ignore returns a context that no interrupt ends. It is for work that would leave a table reading wrongly if it
// stopped, however long it takes. A second Ctrl-C still ends the program.
func Ignore(parent context.Context) context.Context { return context.WithoutCancel(parent) }

// WithGrace returns a context that ends Grace after parent does, or after this call if parent has already ended.
func WithGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stopWatching := context.AfterFunc(parent, func() { time.AfterFunc(Grace, cancel) })
	return ctx, func() {
		stopWatching()
		cancel()
	}
}
