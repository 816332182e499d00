package lake

import (
	"context"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/folder"
)

// leastLandingFiles keeps a search from listing every folder that has a few JSON files of settings.
const leastLandingFiles = 10

// plainFolder is a table without a log.
type plainFolder interface {
	table.Table
	Survey(ctx context.Context) (hasData bool, nested []string, err error)
}

// withLanding lets a folder be a landing zone of at least so many files, if the options ask for those.
func (o Options) withLanding(t *folder.Table, leastFiles int) plainFolder {
	if !o.LandingZones {
		return t
	}
	return folder.Landing{Table: t, LeastFiles: leastFiles}
}
