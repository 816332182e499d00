// Package parallel runs work on several goroutines. A panic in one of them fails that work, and not the process.
package parallel

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/desilt/desilt/internal/base/failure"
)

// Group is an errgroup.Group that catches panics. The zero value has no limit and cancels nothing.
type Group struct {
	once  sync.Once
	inner *errgroup.Group
}

// WithContext returns a group, and a context that ends at its first error or when Wait returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	inner, ctx := errgroup.WithContext(ctx)
	return &Group{inner: inner}, ctx
}

func (g *Group) group() *errgroup.Group {
	g.once.Do(func() {
		if g.inner == nil {
			g.inner = new(errgroup.Group)
		}
	})
	return g.inner
}

// SetLimit lets at most n goroutines run at once.
func (g *Group) SetLimit(n int) { g.group().SetLimit(n) }

// Go starts work as soon as the limit allows.
func (g *Group) Go(work func() error) {
	g.group().Go(func() error { return failure.Catch(work) })
}

// TryGo starts work if the limit allows it now, and says whether it did.
func (g *Group) TryGo(work func() error) bool {
	return g.group().TryGo(func() error { return failure.Catch(work) })
}

// GoOrRun starts work if the limit allows it now. Otherwise it runs work itself, and returns its error.
// Unlike Go, it is safe to call from one of the group's own goroutines.
func (g *Group) GoOrRun(work func() error) error {
	if g.TryGo(work) {
		return nil
	}
	return work()
}

// Wait waits for every goroutine, and returns the first error.
func (g *Group) Wait() error { return g.group().Wait() }
