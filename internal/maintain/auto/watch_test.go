package auto

import (
	"context"
	"testing"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
)

type locatedTable struct {
	*fakeTable
	location string
}

func (l locatedTable) Location() string { return l.location }

func TestANameThatLeadsToAnotherFolderIsFollowedThere(t *testing.T) {
	w := newWorld(t, Settings{})
	current := locatedTable{w.newTable("prod.db.t"), "/lake/old"}
	w.Find = func(_ context.Context, visit lake.Visit) error { return visit(current.name, current, nil) }
	w.cycle(0)
	current = locatedTable{w.newTable("prod.db.t"), "/lake/new"}
	w.cycle(units.Day)
	if w.watched[0].table != current {
		t.Errorf("still watching %+v", w.watched[0].table)
	}
}
