package ownership

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// checkNotEnclosed refuses a table whose folder is one in which another table keeps data: a partition, or
// Iceberg's data folder. The other table's files would look like this one's leftovers. A folder
// with any other name costs no request, and one above that may not be listed is passed over.
func (c *Claim) checkNotEnclosed(ctx context.Context) error {
	location := c.Location
	if scheme, _, _ := store.ParseURL(location); scheme == "" {
		location = connect.Resolve(location)
	}
	var partitioned []string
	parent, name := store.Split(location)
	for strings.Contains(name, "=") {
		partitioned = append(partitioned, parent)
		parent, name = store.Split(parent)
	}
	if err := c.refuseAny(ctx, partitioned, func(l *Layout) bool { return l.ListsFiles && !l.Derived }); err != nil {
		return err
	}
	if name != "data" {
		return nil
	}
	return c.refuseAny(ctx, []string{parent}, func(l *Layout) bool { return l == Iceberg })
}

func (c *Claim) refuseAny(ctx context.Context, dirs []string, wanted func(*Layout) bool) error {
	signs, err := probe(ctx, c.Store, dirs, wanted)
	if len(signs) > 0 {
		return failure.Refusef("it lies where %s (%s) keeps its data, so the two may use the same files; "+
			"if only one of the two is still in use, move the other's metadata away", signs[0].Layout.Name, signs[0].Path)
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("looking for a table around its folder: %w", err)
	}
	return nil
}
