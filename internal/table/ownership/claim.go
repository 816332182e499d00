package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Claim is what a table with a log says about itself. Each format fills one in, and Judge decides.
type Claim struct {
	Layout   *Layout
	Store    store.Store
	Location string
	// Properties are the table's, and Summary is what its newest commit says of itself.
	Properties, Summary map[string]string
	Registration        Registration
	// Pointer is nil for a table that is found by listing its folder.
	Pointer *Pointer
	// Leftover is set for a table that does not exist yet. It reports whether a
	// file in the folder comes from an earlier or a concurrent attempt to create it.
	Leftover func(path string) bool
	// Outdated reports whether the table has had a commit since the claim was made.
	// It is needed only with Pointer or Leftover.
	Outdated func(context.Context) (bool, error)
}

// verdictLife lets the steps of one command share a look at the store, while a service soon looks again.
const verdictLife = 10 * time.Second

// Judge decides for one table. The zero value is ready, and safe for concurrent use.
type Judge struct {
	mu sync.Mutex
	// cleared is what the store last showed nothing against, and when.
	cleared   subject
	clearedAt time.Time
}

type subject struct {
	location string
	exists   bool
}

// Permit refuses unless the table's own metadata is the authority on its files.
// The caller adds the table's name to the error.
func (j *Judge) Permit(ctx context.Context, claim Claim, operation table.Operation) error {
	if err := claim.Registration.permit(true); err != nil {
		return err
	}
	if err := claim.checkOrigin(ctx); err != nil {
		return err
	}
	if err := claim.Pointer.checkPlace(claim.Location); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	current := subject{claim.Location, claim.Leftover == nil}
	if j.cleared == current && time.Since(j.clearedAt) < verdictLife {
		return nil
	}
	err := claim.inspect(ctx)
	// Some catalogs lend credentials that cannot list. That is enough for adding files, but not for deleting any.
	if errors.Is(err, fs.ErrPermission) && operation != table.Vacuum && current.exists {
		return nil
	}
	if err != nil {
		return err
	}
	j.cleared = current
	j.clearedAt = time.Now()
	return nil
}

// inspect looks in the store for what contradicts the claim.
func (c *Claim) inspect(ctx context.Context) error {
	checks := []func(context.Context) error{c.checkAlone, c.checkNotEnclosed, c.checkVersions}
	if c.Leftover != nil {
		checks = []func(context.Context) error{c.checkNew, c.checkNotEnclosed}
	}
	results := make([]error, len(checks))
	err := parallel.ForEach(ctx, len(checks), len(checks), func(ctx context.Context, i int) error {
		results[i] = checks[i](ctx)
		return nil
	})
	if err != nil {
		return err
	}
	// The caller may pass over a denied listing, which must not hide what another check found.
	for _, result := range results {
		if result != nil && !errors.Is(result, fs.ErrPermission) {
			return result
		}
	}
	return cmp.Or(results...)
}

func (c *Claim) checkNew(ctx context.Context) error {
	return c.unlessOutdated(ctx, c.checkVacant(ctx))
}

func (c *Claim) checkVersions(ctx context.Context) error {
	return c.unlessOutdated(ctx, c.Pointer.checkNewest(ctx))
}

// unlessOutdated drops a refusal if the table has moved on, since its own writers then made what was found.
func (c *Claim) unlessOutdated(ctx context.Context, verdict error) error {
	if !errors.Is(verdict, failure.ErrRefused) {
		return verdict
	}
	outdated, err := c.Outdated(ctx)
	if outdated || err != nil {
		return err
	}
	return verdict
}

// checkAlone refuses if another list of files lies in the table's folder.
func (c *Claim) checkAlone(ctx context.Context) error {
	isRival := func(l *Layout) bool { return l.ListsFiles && l != c.Layout }
	signs, err := probe(ctx, c.Store, []string{c.Location}, isRival)
	switch {
	case len(signs) == 0 && err != nil:
		return fmt.Errorf("looking for other tables in its folder: %w", err)
	case len(signs) == 0:
		return nil
	case signs[0].Layout.Derived:
		layout := signs[0].Layout
		return failure.Refusef("%s is %s of its files; %s", signs[0].Path, layout.Name, layout.Advice)
	}
	return failure.Refusef("its folder also holds %s (%s), which may use the same files; "+
		"if only one of the two is still in use, move the other's metadata away", signs[0].Layout.Name, signs[0].Path)
}
