package hints

import (
	"math"

	"github.com/desilt/desilt/internal/schema"
)

// Widening gives the categorical columns of a folder 32-bit codes.
//
// PyArrow casts every file to the first file's schema. It reads any mix of widths, so long as no file has more
// categories than the first one's codes can number. So wide codes are harmless, and only filling them is not.
type Widening struct {
	// Columns is filled by Categories.AddCrowded.
	Columns map[string]bool
	// Complete means that no narrow file will remain beside the outputs, which may then fill their codes.
	Complete bool
}

// pandasCapacity returns how many categories fit the codes that a categorical's pandas entry names. We write the
// narrowest that fit, so a file whose Arrow codes were widened still shows how far it may be filled.
func pandasCapacity(entry object) int {
	switch textAt(entry, "numpy_type") {
	case "int8":
		return math.MaxInt8 + 1
	case "int16":
		return math.MaxInt16 + 1
	}
	return math.MaxInt
}

// Limited reports whether the column's codes could keep files apart.
func (c Categorical) Limited() bool { return c.capacity < math.MaxInt32 }

// AddCrowded adds to columns those that have more categories than their codes may number.
func (c *Categories) AddCrowded(columns map[string]bool) {
	for _, list := range c.lists() {
		if list.count() > list.capacity {
			columns[schema.PathKey(list.Path)] = true
		}
	}
}

// Narrow reports whether a file must be rewritten to widen the columns, and whether that is safe.
// It is not without a pandas entry, since nothing would tell a later run that other files may still be narrow.
func (c *Categories) Narrow(columns map[string]bool) (narrow, safe bool) {
	for _, list := range c.lists() {
		if list.narrow && columns[schema.PathKey(list.Path)] {
			if !list.oneDictionary {
				return true, false
			}
			narrow = true
		}
	}
	return narrow, true
}

// Widen applies a widening to the categories of one file.
func (c *Categories) Widen(w Widening) {
	if c == nil {
		return
	}
	for key := range w.Columns {
		list := c.columns[key]
		if list == nil {
			continue
		}
		list.widened = true
		if w.Complete {
			list.capacity = math.MaxInt
		}
	}
}

// codesNeeded returns how many categories the codes of a column must be able to number.
func (c *Categories) codesNeeded(path []string) int {
	if list := c.Of(path); list != nil && list.widened {
		return math.MaxInt32
	}
	count, _ := c.count(path)
	return count
}
