package record

import (
	"bytes"
	"regexp"
)

var (
	// knownUnit is a unit as spreadsheets and data loggers write it below a column's name.
	knownUnit = regexp.MustCompile(`^(\p{Sc}|%|°[CF]?|USD|EUR|GBP|` +
		`([kMGTcmµun]?([mgsLlVAWJNB]|Hz|Pa|Wh|bar)|hPa|min|h|K|lbs?|ft|mph|rpm|ppm|pcs)[²³23]?(/\pL{1,3}[²³23]?)?)$`)
	// bracketed may be any other unit, or a placeholder such as (null).
	bracketed = regexp.MustCompile(`^(\[[^\d\]][^\]]{0,11}\]|\([^\d)][^)]{0,11}\))$`)
	// likelyValue is a unit that more often stands for a grade, a size or a missing value.
	likelyValue = regexp.MustCompile(`^([A-Za-z]\d?|[\[(]?N/[A-Za-z][\])]?)$`)
)

// leastRowsBelowUnits is how many rows must show that a column holds numbers.
const leastRowsBelowUnits = 2

// CheckNotUnits gives a fault if the record just read, the file's first, only names the units of the numbers below it.
// Loaded, it would be a row that nobody meant, and would turn those columns into text.
// A huge row is never taken for units, since its cells are not kept.
func (r *CSV) CheckNotUnits() *Fault {
	var columns []int
	certain := false
	for i, cell := range r.splitter.cells {
		if isBlank(cell) {
			continue
		}
		cell = bytes.TrimSpace(cell)
		if !knownUnit.Match(cell) && !bracketed.Match(cell) {
			return nil
		}
		certain = certain || knownUnit.Match(bytes.Trim(cell, "[]()")) && !likelyValue.Match(cell)
		columns = append(columns, i)
	}
	if !certain {
		return nil
	}
	below := r.sample(r.splitter.Dialect)
	if len(below) < leastRowsBelowUnits {
		return nil
	}
	for _, row := range below {
		for _, i := range columns {
			if i >= len(row.cells) || !r.IsValue(bytes.TrimSpace(row.cells[i])) {
				return nil
			}
		}
	}
	return Faultf(OneRecord, "the row holds the units of the columns, not values")
}
