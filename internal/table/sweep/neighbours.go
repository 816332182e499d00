package sweep

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

// findNeighbours looks among the untracked files, of any age, for the layouts of other tables and systems.
func (s *Sweep) findNeighbours() {
	if s.neighbours != nil {
		return
	}
	s.neighbours = map[string]string{}
	for i := range s.files {
		f := &s.files[i]
		if f.state > anonymous {
			continue
		}
		sign, found := ownership.Recognise("/", "/"+f.name)
		if !found || sign.Layout == ownership.Iceberg && s.isOwnMetadata(store.Join(s.root, f.name)) {
			continue
		}
		dir := strings.TrimPrefix(sign.Root, "/")
		if dir == "" {
			// The table's gate has accepted this layout in its own folder. The layout's files stay all the same.
			top, _, inFolder := strings.Cut(f.name, "/")
			if !inFolder {
				f.state = anonymous
				continue
			}
			dir = top
		}
		if s.neighbours[dir] == "" {
			s.neighbours[dir] = store.Join(s.Root, dir) + " holds " + sign.Layout.Name
		}
	}
}

// objectionOutside says why files must stay in a folder beyond the root, into which the listing does not reach.
func (s *Sweep) objectionOutside(ctx context.Context, dir string) (string, error) {
	places := s.placesOf(dir)
	if len(places) == 0 {
		return "what lies outside the table's folders may be another table's", nil
	}
	place := places[0]
	if objection, known := s.surroundings[place]; known || place.Metadata {
		return objection, nil
	}
	signs, err := ownership.Around(ctx, s.Store, place.Dir)
	if err != nil {
		return "", err
	}
	objection := ""
	for _, sign := range signs {
		if !s.isOwnMetadata(sign.Path) {
			objection = sign.Root + " holds " + sign.Layout.Name
		}
	}
	s.surroundings[place] = objection
	return objection, nil
}

func (s *Sweep) isOwnMetadata(path string) bool {
	places := s.placesOf(parent(path))
	return slices.ContainsFunc(places, func(p *table.Place) bool { return p.Metadata })
}
