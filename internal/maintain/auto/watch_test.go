package auto

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
)

type locatedTable struct {
	*fakeTable
	location string
}

func (l locatedTable) Folder() string { return l.location }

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

func TestExcludingOneNameOfAFolderProtectsItUnderAll(t *testing.T) {
	w := newWorld(t, Settings{Exclude: []string{"prod.db.b"}})
	tables := []locatedTable{
		{w.newTable("prod.db.a"), "s3a://lake/shared/"},
		{w.newTable("prod.db.b"), "s3://lake/shared"},
		{w.newTable("prod.db.c"), "s3://lake/other"},
	}
	w.Find = func(_ context.Context, visit lake.Visit) (err error) {
		for _, found := range tables {
			err = errors.Join(err, visit(found.name, found, nil))
		}
		return err
	}
	w.cycle(0)
	var reasons []string
	for _, watched := range w.watched {
		reasons = append(reasons, watched.skipReason)
	}
	const excluded = "it is excluded by prod.db.b"
	if !slices.Equal(reasons, []string{excluded, excluded, ""}) {
		t.Errorf("got %q", reasons)
	}
}
