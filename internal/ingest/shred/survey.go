package shred

import (
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/schema"
)

const (
	// maxMembers is the most fields of an inferred struct. An object with more is keyed by data, and is kept as JSON.
	maxMembers = 500
	// maxColumns is the most fields that a schema is inferred for.
	maxColumns = 10_000
)

// Survey is what records have shown of their fields. It is for one goroutine.
type Survey struct {
	Parser scalar.Parser
	root   outline
	size   int
	// declared is the schema of the Parquet file last seen.
	declared *schema.Type
	// visits counts the objects seen.
	visits uint64
}

// outline is what was seen in one place in the records.
type outline struct {
	name  string
	loose bool
	// spellings is set for a member of an object.
	spellings *spellings
	// shapes has a bit for each nested shape seen.
	shapes uint8
	guess  scalar.Guess
	// members are those of objects, in order of appearance. crowded says that there were too many.
	members []*outline
	byName  map[string]*outline
	crowded bool
	// key is that of maps, and element that of lists or the value of maps.
	key, element *outline
}

// Add takes in a record, and the labels of its file.
func (s *Survey) Add(tokens, labels []record.Token) {
	if declared := tokens[0].Type; declared == nil {
		s.observe(&s.root, tokens, 0)
	} else if declared != s.declared {
		s.declared = declared
		s.declare(&s.root, declared)
	}
	for i := range labels {
		s.observe(s.member(&s.root, labels[i].Key, false), labels, i)
	}
}

// AddGrid takes in all the rows of a grid, and returns their number.
func (s *Survey) AddGrid(grid *record.Grid) int {
	s.root.shapes |= 1 << structure
	s.visits++
	for i, name := range grid.Names {
		o := s.member(&s.root, name, true)
		o.seenIn(s.visits)
		for row := 0; o != nil && row < grid.Rows; row++ {
			if token := grid.Token(row, i); token.Kind != record.Null {
				o.guess.Observe(&s.Parser, &token)
			}
		}
	}
	return grid.Rows
}

// AddJSON leaves every object to Add.
func (s *Survey) AddJSON([]byte, int) int { return declined }

func (s *Survey) observe(o *outline, tokens []record.Token, i int) {
	token := &tokens[i]
	switch {
	case o == nil || token.Kind == record.Null:
		return
	case token.Kind == record.Object:
		o.shapes |= 1 << structure
	case token.Kind == record.Array:
		o.shapes |= 1 << list
	case token.Kind == record.LongArray:
		s.observeLongArray(o, token)
	default:
		o.guess.Observe(&s.Parser, token)
	}
	s.visits++
	visit := s.visits
	for member := i + 1; member < int(token.End); member = int(tokens[member].End) {
		if token.Kind == record.Array {
			s.observe(ensure(&o.element), tokens, member)
		} else {
			child := s.member(o, tokens[member].Key, tokens[member].Loose)
			child.seenIn(visit)
			s.observe(child, tokens, member)
		}
	}
}

func (s *Survey) observeLongArray(o *outline, array *record.Token) {
	o.shapes |= 1 << list
	elements := record.ElementsOf(array)
	for element := elements.Next(); element != nil; element = elements.Next() {
		s.observe(ensure(&o.element), element, 0)
	}
}

func (s *Survey) declare(o *outline, t *schema.Type) {
	if o == nil {
		return
	}
	if !t.Nested() {
		o.guess.Declare(t)
		return
	}
	o.shapes |= 1 << shapes[t.Kind]
	s.visits++
	visit := s.visits
	for i := range t.Fields {
		switch field := &t.Fields[i]; {
		case t.Kind == schema.Struct:
			child := s.member(o, []byte(field.Name), false)
			child.seenIn(visit)
			s.declare(child, &field.Type)
		case t.Kind == schema.Map && i == 0:
			s.declare(ensure(&o.key), &field.Type)
		default:
			s.declare(ensure(&o.element), &field.Type)
		}
	}
}

func ensure(o **outline) *outline {
	if *o == nil {
		*o = new(outline)
	}
	return *o
}

// member returns the outline of an object's member, or nil if there are too many.
func (s *Survey) member(o *outline, key []byte, loose bool) *outline {
	if found := o.byName[string(key)]; found != nil || o.crowded {
		return found
	}
	name := string(key)
	o.crowded = s.size >= maxColumns || len(o.members) >= maxMembers && o != &s.root
	if o.crowded {
		return nil
	}
	found := &outline{name: name, loose: loose}
	found.spellings = &spellings{first: found}
	if other := o.find(name, loose); other != nil {
		found.spellings = other.spellings
	}
	o.members = append(o.members, found)
	s.size++
	if o.byName == nil {
		o.byName = map[string]*outline{}
	}
	o.byName[name] = found
	o.byName[foldedKey(name, false)] = found
	o.byName[foldedKey(name, true)] = found
	return found
}

// foldedKey cannot be a name, since names are UTF-8.
func foldedKey(name string, loose bool) string {
	if loose {
		return "\xff" + fold(name, true)
	}
	return "\xfe" + fold(name, false)
}

func (o *outline) find(name string, loose bool) *outline {
	if found := o.byName[name]; found != nil {
		return found
	}
	if found := o.byName[foldedKey(name, false)]; found != nil {
		return found
	}
	if found := o.byName[foldedKey(name, true)]; found != nil && (loose || found.loose) {
		return found
	}
	return nil
}

// Merge takes in what a survey of later records has seen.
func (s *Survey) Merge(other *Survey) { s.merge(&s.root, &other.root) }

func (s *Survey) merge(o, other *outline) {
	if o == nil {
		return
	}
	o.shapes |= other.shapes
	o.crowded = o.crowded || other.crowded
	o.guess.Merge(&other.guess)
	for _, member := range other.members {
		own := s.member(o, []byte(member.name), member.loose)
		if own != nil && member.spellings.together {
			own.spellings.together = true
		}
		s.merge(own, member)
	}
	if other.key != nil {
		s.merge(ensure(&o.key), other.key)
	}
	if other.element != nil {
		s.merge(ensure(&o.element), other.element)
	}
}

func (s *Survey) evidence(path []string) scalar.Evidence {
	o := &s.root
	for _, name := range path {
		if next := o.find(name, false); next != nil {
			o = next
		} else {
			o = o.element
			if o == nil {
				return 0
			}
		}
	}
	return o.guess.Evidence
}
