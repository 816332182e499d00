package ownership

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
)

// IngestPrefix starts the names of the data files that ingest writes.
const IngestPrefix = "ingest-"

// checkVacant refuses to start a table among files that it would not list.
func (c *Claim) checkVacant(ctx context.Context) error {
	everything := store.ListOptions{Recursive: true, NamesOnly: true}
	stranger, err := store.Find(ctx, c.Store, c.Location, everything, c.isStranger)
	if stranger == "" {
		return err
	}
	return failure.Refusef("there is no such table yet, but its folder holds files such as %s, "+
		"which a new table there would disown; choose an empty folder, or move them away", stranger)
}

func (c *Claim) isStranger(file string) bool {
	if c.Leftover(file) {
		return false
	}
	if sign, found := Recognise(c.Location, file); found && sign.Layout.ListsFiles {
		return true
	}
	names := strings.Split(strings.TrimPrefix(file, store.Join(c.Location)), "/")
	return !slices.ContainsFunc(names, Hidden) && !strings.HasPrefix(names[len(names)-1], IngestPrefix)
}
