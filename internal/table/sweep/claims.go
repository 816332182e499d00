package sweep

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// Claims is what all the tables and links of a lake need. It is safe for concurrent use.
//
// A table claims its places whole, so only the files that it refers to elsewhere take memory.
type Claims struct {
	mu sync.Mutex
	// places are by the true name of their folder.
	places map[string][]claimedPlace
	files  *references
	// aliases leads from a table's name in a catalog to the holder of its folder.
	aliases map[string]string
}

type claimedPlace struct {
	table.Place
	holder string
}

// NewClaims returns the claims of an empty lake.
func NewClaims() *Claims {
	return &Claims{places: map[string][]claimedPlace{}, files: newReferences(), aliases: map[string]string{}}
}

// Holder is how Claims know a table. Two entries in a catalog are two holders, even if they share all their files.
func Holder(format, name string) string { return "the " + format + " table " + connect.Resolve(name) }

// AddTable records what a table needs.
func (c *Claims) AddTable(ctx context.Context, holder string, footprint *table.Footprint) error {
	places := slices.Clone(footprint.Places)
	for i := range places {
		places[i].Dir = connect.Resolve(places[i].Dir)
	}
	covered := map[string]bool{}
	err := footprint.Files(ctx, func(path string) {
		path = store.LocalPath(path)
		dir := parent(path)
		inPlace, known := covered[dir]
		if !known {
			trueDir := connect.Resolve(dir)
			inPlace = slices.ContainsFunc(places, func(p table.Place) bool { return p.Covers(trueDir) })
			covered[dir] = inPlace
		}
		if !inPlace {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.files.add(holder, path)
		}
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, place := range places {
		c.places[place.Dir] = append(c.places[place.Dir], claimedPlace{place, holder})
	}
	return err
}

// AddAlias records that two holders are one table, whose needs are added under the second.
func (c *Claims) AddAlias(alias, holder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.aliases[alias] = holder
}

// AddLink records that a link needs what it leads to.
func (c *Claims) AddLink(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files.addTargets("the link "+path, path)
}

// Objections returns a function that says why a table must leave a file where it is, or "" if it need not.
func (c *Claims) Objections(holder string) func(path string) string {
	c.mu.Lock()
	holder = cmp.Or(c.aliases[holder], holder)
	c.mu.Unlock()
	writers := map[string]string{}
	return func(path string) string {
		c.mu.Lock()
		defer c.mu.Unlock()
		dir := parent(path)
		writer, known := writers[dir]
		if !known {
			writer = c.writerIn(connect.Resolve(dir), holder)
			writers[dir] = writer
		}
		if writer != "" {
			return writer + " writes in the same folder"
		}
		if other := c.files.holder(path, holder); other != "" {
			return other + " refers to the same file"
		}
		return ""
	}
}

// writerIn returns a table, other than except, that writes in a folder.
func (c *Claims) writerIn(dir, except string) string {
	var below []string
	for {
		for _, place := range c.places[dir] {
			if place.CoversBelow(below) && place.holder != except {
				return place.holder
			}
		}
		above, name := store.Split(dir)
		if above == dir {
			return ""
		}
		dir = above
		below = slices.Insert(below, 0, name)
	}
}

// Withhold takes out of a table's plan the files that others need, and notes why.
func (c *Claims) Withhold(holder string, plan *table.VacuumPlan) (withheld int) {
	objection := c.Objections(holder)
	spared := tallies{}
	for _, entries := range []*[]store.Entry{&plan.Data, &plan.Log} {
		var unclaimed []store.Entry
		for _, entry := range *entries {
			reason := objection(entry.Path)
			if reason == "" {
				unclaimed = append(unclaimed, entry)
				continue
			}
			spared.add(reason, entry)
			withheld++
		}
		*entries = unclaimed
	}
	plan.Notes = append(plan.Notes, spared.notes()...)
	return withheld
}
