package shred

import (
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// Tables ignore case, so keys that differ only in case normally fill one column. Where one object has two of them,
// the second needs a column of its own. That is named after the key, with twinMark and a number: Tagging__2.
const twinMark = "__"

// spellings is shared by the members of an object whose names differ only in case.
type spellings struct {
	first *outline
	// together says that one object had two of them.
	together bool
	// last was the member last seen, in the object numbered visit.
	last  *outline
	visit uint64
}

// seenIn notes that the object with this number has the member.
func (o *outline) seenIn(visit uint64) {
	if o == nil {
		return
	}
	s := o.spellings
	if s.visit == visit && s.last != o {
		s.together = true
	}
	s.last = o
	s.visit = visit
}

// twinOf returns the position of the column that was made for this very spelling, or -1.
func twinOf(fields []schema.Field, name string) int {
	return slices.IndexFunc(fields, func(field schema.Field) bool {
		number, found := strings.CutPrefix(field.Name, name+twinMark)
		return found && number != "" && strings.Trim(number, "0123456789") == ""
	})
}

// columnsOf returns one outline for each column that an object's members fill, named as that column is or will be.
func columnsOf(o *outline, fields []schema.Field) []*outline {
	var columns []*outline
	byName := map[string]*outline{}
	for _, member := range o.members {
		name := member.spellings.first.name
		if i := Match(fields, member.name, member.loose); i >= 0 {
			name = fields[i].Name
		}
		taken := byName[name] != nil || o.byName[name] != nil && name != member.name
		if taken && member.spellings.together {
			name = freeTwinName(member.name, func(twin string) bool {
				sameName := func(column *outline) bool { return strings.EqualFold(column.name, twin) }
				return schema.Index(fields, twin) < 0 && o.find(twin, false) == nil &&
					!slices.ContainsFunc(columns, sameName)
			})
		}
		column := byName[name]
		if column == nil {
			column = new(*member)
			column.name = name
			byName[name] = column
			columns = append(columns, column)
			continue
		}
		var merged outline
		var scratch Survey
		scratch.merge(&merged, column)
		scratch.merge(&merged, member)
		merged.name = name
		*column = merged
	}
	return columns
}

func freeTwinName(name string, isFree func(string) bool) string {
	for number := 2; ; number++ {
		if twin := name + twinMark + strconv.Itoa(number); isFree(twin) {
			return twin
		}
	}
}
