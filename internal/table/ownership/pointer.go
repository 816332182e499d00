package ownership

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// longestCommit is how long a writer may take between writing a version and
// telling the catalog. It allows for locks, retries and clocks that differ.
const longestCommit = 15 * time.Minute

// Pointer is a catalog's entry: the file that it takes for the table's newest version.
type Pointer struct {
	File string
	// Homes are the folders, besides the table's location, in which the metadata says its versions lie.
	Homes []string
	// Ahead returns the table's versions that are so many commits past File,
	// less those that are known to be failed commits to this entry.
	Ahead func(ctx context.Context, commits int) ([]store.Entry, error)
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

// checkNewest refuses an entry that has been left behind. A commit that is
// under way explains one version more than the catalog's, and only for a while.
func (p *Pointer) checkNewest(ctx context.Context) error {
	if p == nil {
		return nil
	}
	unexplained, err := p.Ahead(ctx, 1)
	if err == nil && len(unexplained) > 0 {
		unexplained = slices.DeleteFunc(unexplained, func(version store.Entry) bool {
			return time.Since(version.Modified) < longestCommit
		})
		if len(unexplained) == 0 {
			unexplained, err = p.Ahead(ctx, 2)
		}
	}
	if err != nil {
		return fmt.Errorf("looking for versions newer than %s: %w", p.File, err)
	}
	if len(unexplained) == 0 {
		return nil
	}
	return failure.Refusef("%s is newer than this catalog knows, and no running commit explains it; "+
		"if another catalog entry writes the table, use that one, and if a writer died while committing, "+
		"run that writer again or delete that file", unexplained[0].Path)
}
