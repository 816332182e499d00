package ownership

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// Pointer is a catalog's entry: the file that it takes for the table's newest version.
type Pointer struct {
	File   string
	Number int
	// Homes are the folders, besides the table's location, in which the metadata says its versions lie.
	Homes []string
	// Versions returns the table's versions that have a number.
	Versions func(ctx context.Context, number int) ([]Version, error)
}

// checkPlace refuses an entry for a copy. Its metadata still names the original's files and folders.
func (p *Pointer) checkPlace(location string) error {
	if p == nil {
		return nil
	}
	dir, _ := store.Split(p.File)
	homes := append([]string{location}, p.Homes...)
	// Resolving links reads the disk, so it comes second.
	for _, spell := range []func(string) string{store.Canonical, connect.Resolve} {
		inside := func(home string) bool { return strings.HasPrefix(store.Join(spell(dir)), store.Join(spell(home))) }
		if slices.ContainsFunc(homes, inside) {
			return nil
		}
	}
	return failure.Refusef("its catalog points to %s, outside its location %s, so it is a copy that still uses "+
		"the original's files; give it its own with Iceberg's rewrite_table_path", p.File, location)
}

// checkNewest refuses an entry that has been left behind. Usually there is no next version, and it looks no further.
func (p *Pointer) checkNewest(ctx context.Context) error {
	if p == nil {
		return nil
	}
	for _, number := range []int{p.Number + 1, p.Number + 2} {
		versions, err := p.Versions(ctx, number)
		if err != nil {
			return fmt.Errorf("looking for versions newer than %s: %w", p.File, err)
		}
		if err := CheckNewest(p.Number, versions); err != nil || len(versions) == 0 {
			return err
		}
	}
	return nil
}
