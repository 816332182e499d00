package hints

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// MaxCategoryBytes bounds the categories of one column, since every row group repeats them.
const MaxCategoryBytes = 1 << 20

// isPolarsEnum reports whether the metadata holds the order, which then does not depend on the dictionary.
func (f *arrowField) isPolarsEnum() bool {
	return f.metadata["_PL_ENUM_VALUES"] != "" || f.metadata["_PL_ENUM_VALUES2"] != ""
}

// Categorical is a column whose readers take its categories, and their order, from its dictionary pages.
type Categorical struct {
	// Path is that of the parquet.Leaf.
	Path    []string
	ordered bool
	// capacity is how many categories a merged file may have.
	capacity int
	// narrow means that the Arrow codes have under 32 bits, and widened that those of the outputs must not.
	narrow, widened bool
	// oneDictionary is set where fastparquet decodes every row group with the last one's dictionary.
	oneDictionary bool
}

// Categoricals returns the footer's categorical columns.
func (f *Footer) Categoricals() (columns []Categorical) {
	var pandas pandasSide
	if f.outer.pandas != nil {
		pandas = newPandasSide(f.outer.pandas.columns, nil)
	}
	var visit func(fields []arrowField, parent *schema.Field, path []string)
	visit = func(fields []arrowField, parent *schema.Field, path []string) {
		for i := range parent.Fields {
			stored := &parent.Fields[i]
			column := Categorical{Path: partPath(path, parent, i), capacity: math.MaxInt}
			var field arrowField
			if fields != nil {
				field = fields[i]
			}
			visit(field.parts(), stored, column.Path)
			if entry := pandas.entries[stored.Name]; path == nil && isCategorical(entry) {
				column.oneDictionary = true
				column.ordered = objectAt(entry, "metadata")["ordered"] == true
			}
			if field.isDictionary() {
				// Arrow stores the categories of other types in order of appearance.
				isText := stored.Kind == schema.String || stored.Kind == schema.Binary
				column.ordered = field.ordered && isText && !field.isPolarsEnum()
				column.capacity = capacity(field.codes)
				column.narrow = column.Limited()
				if column.oneDictionary {
					column.capacity = min(column.capacity, pandasCapacity(pandas.entries[stored.Name]))
				}
			}
			hasDictionary := !stored.Nested() && stored.Kind != schema.Boolean && stored.Kind != schema.Null
			if hasDictionary && (field.isDictionary() || column.oneDictionary) {
				columns = append(columns, column)
			}
		}
	}
	visit(f.arrow, f.root(), nil)
	return columns
}

// Categories holds the categories of each categorical column of one or more files. Nil holds none.
type Categories struct {
	columns map[string]*CategoryList
}

// CategoryList is the categories of one column, unused ones too, in order of appearance.
type CategoryList struct {
	Categorical
	values []string
	// places is nil once the values have passed MaxCategoryBytes and are discarded.
	places map[string]int
	bytes  int
}

// Begin returns a new, empty list for a column.
func (c *Categories) Begin(column Categorical) *CategoryList {
	if c.columns == nil {
		c.columns = map[string]*CategoryList{}
	}
	list := &CategoryList{Categorical: column, places: map[string]int{}}
	c.columns[schema.PathKey(column.Path)] = list
	return list
}

// Of returns the list of a column, or nil if it is not categorical.
func (c *Categories) Of(path []string) *CategoryList {
	if c == nil {
		return nil
	}
	return c.columns[schema.PathKey(path)]
}

func (c *Categories) lists() []*CategoryList {
	if c == nil {
		return nil
	}
	var lists []*CategoryList
	for _, key := range slices.Sorted(maps.Keys(c.columns)) {
		lists = append(lists, c.columns[key])
	}
	return lists
}

func (c *Categories) count(path []string) (count int, known bool) {
	if list := c.Of(path); list != nil {
		return list.count(), true
	}
	return 0, false
}

// Add appends a value unless the list has it.
func (l *CategoryList) Add(value []byte) {
	if _, found := l.places[string(value)]; found || l.TooLong() {
		return
	}
	l.values = append(l.values, string(value))
	l.places[l.values[len(l.values)-1]] = len(l.values) - 1
	l.bytes += len(value) + 4
	if l.bytes > MaxCategoryBytes {
		l.discardValues()
	}
}

func (l *CategoryList) discardValues() {
	l.values = nil
	l.places = nil
}

// TooLong reports whether the values passed MaxCategoryBytes, so that the list no longer holds them.
func (l *CategoryList) TooLong() bool { return l.places == nil }

// Values returns what each dictionary page of a new file must hold.
func (l *CategoryList) Values() []string { return l.values }

// ForbidsDictionary reports whether some reader would misread row groups that each had their own dictionary.
func (l *CategoryList) ForbidsDictionary() bool { return l.TooLong() && l.oneDictionary }

func (l *CategoryList) count() int {
	if l.TooLong() {
		return math.MaxInt32
	}
	return len(l.values)
}

// unionCount returns the count that the list would have after adding the other's values.
func (l *CategoryList) unionCount(other *CategoryList) int {
	count := len(l.values)
	bytes := l.bytes
	for _, value := range other.values {
		if _, found := l.places[value]; !found {
			count++
			bytes += len(value) + 4
		}
	}
	if l.TooLong() || other.TooLong() || bytes > MaxCategoryBytes {
		return math.MaxInt32
	}
	return count
}

// includesInOrder reports whether the list has all of the other's values, in the other's order.
func (l *CategoryList) includesInOrder(other *CategoryList) bool {
	last := -1
	for _, value := range other.values {
		place, found := l.places[value]
		if !found || place < last {
			return false
		}
		last = place
	}
	return true
}

// Obstacle says why a file with these categories cannot be rewritten, if it cannot.
func (c *Categories) Obstacle() error {
	for _, list := range c.lists() {
		if list.ordered && list.TooLong() {
			return fmt.Errorf("the ordered categories of column %s take over 1 MB", strings.Join(list.Path, "."))
		}
	}
	return nil
}

// Covers reports whether adding the other's categories would change nothing.
func (c *Categories) Covers(other *Categories) bool {
	for _, theirs := range other.lists() {
		ours := c.Of(theirs.Path)
		if ours == nil || ours.unionCount(theirs) != ours.count() || ours.ordered && !ours.includesInOrder(theirs) {
			return false
		}
	}
	return true
}

// Conflict says why the other's categories cannot be added, if they cannot.
func (c *Categories) Conflict(other *Categories, mayWiden bool) error {
	for _, theirs := range other.lists() {
		ours := c.Of(theirs.Path)
		name := strings.Join(theirs.Path, ".")
		switch {
		case ours == nil:
		case ours.ordered && !ours.includesInOrder(theirs) && !theirs.includesInOrder(ours):
			return fmt.Errorf("the ordered categories of column %s differ", name)
		case !mayWiden && ours.unionCount(theirs) > max(ours.capacity, theirs.capacity):
			return fmt.Errorf("the categories of column %s would need wider codes than the folder's other files have, "+
				"and PyArrow cannot read such files together", name)
		}
	}
	return nil
}

// TakeIn adds the categories of other.
func (c *Categories) TakeIn(other *Categories) {
	for _, theirs := range other.lists() {
		ours := c.Of(theirs.Path)
		if ours == nil || ours.ordered && !ours.includesInOrder(theirs) {
			ours = c.Begin(theirs.Categorical)
		}
		ours.capacity = max(ours.capacity, theirs.capacity)
		for _, value := range theirs.values {
			ours.Add([]byte(value))
		}
		if theirs.TooLong() {
			ours.discardValues()
		}
	}
}
