package parquet

import (
	"math"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// firstReservedID begins the field ids that Iceberg keeps for columns of its own, such as a row's lineage.
const firstReservedID = math.MaxInt32 - 199

// ordinaryID reports whether id can be that of a table's column.
func ordinaryID(id int32) bool { return id != 0 && id < firstReservedID }

// NoMatch is the alias of a field that is never read from a file, even from one that has its name or id.
const NoMatch = "\x00"

func neverMatched(field *schema.Field) bool { return slices.Contains(field.Aliases, NoMatch) }

// matcher finds the wanted fields among those of one file.
type matcher struct {
	// byID says that the file has ids and that they count. mapped says that names count only as exact aliases.
	byID, mapped bool
}

// pair returns the stored child for each wanted child of a nested field, or nil where the file has none.
func (m matcher) pair(wanted []schema.Field, parent *node) ([]*node, error) {
	paired := make([]*node, len(wanted))
	if parent.Kind == schema.List || parent.Kind == schema.Map {
		copy(paired, parent.children)
		return paired, nil
	}
	index := m.index(wanted)
	for _, child := range parent.children {
		i, found := index.find(child)
		if !found {
			continue
		}
		if other := paired[i]; other != nil {
			return nil, obstaclef("both %s and %s would be read as the column %s", other.Name, child.Name, wanted[i].Name)
		}
		paired[i] = child
	}
	return paired, nil
}

// fieldIndex gives the positions of the fields of one struct.
type fieldIndex struct {
	ids              map[int32]int
	names, lowerCase map[string]int
}

func (m matcher) index(wanted []schema.Field) fieldIndex {
	index := fieldIndex{ids: map[int32]int{}, names: map[string]int{}, lowerCase: map[string]int{}}
	for i := range wanted {
		field := &wanted[i]
		if m.byID && field.ID != 0 && !neverMatched(field) {
			index.ids[field.ID] = i
			continue
		}
		names := field.Aliases
		if len(names) == 0 && (!m.mapped || field.ID == 0) {
			names = []string{field.StoredName()}
		}
		for _, name := range names {
			index.names[name] = i
			if !m.mapped {
				index.lowerCase[strings.ToLower(name)] = i
			}
		}
	}
	return index
}

// find goes by id, then by exact name, then by name in any case.
func (x fieldIndex) find(stored *node) (position int, found bool) {
	if i, found := x.ids[stored.ID]; found {
		return i, true
	}
	if i, found := x.names[stored.Name]; found {
		return i, true
	}
	position, found = x.lowerCase[strings.ToLower(stored.Name)]
	return position, found
}

// child returns the part of a nested field that has exactly that name, or nil.
func (n *node) child(name string) *node {
	i := slices.IndexFunc(n.children, func(child *node) bool { return child.Name == name })
	if i < 0 {
		return nil
	}
	return n.children[i]
}
