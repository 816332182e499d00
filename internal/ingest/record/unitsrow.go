package record

import (
	"bytes"
	"regexp"
)

// unitCell is a unit as spreadsheets and data loggers write it below a column's name.
var unitCell = regexp.MustCompile(`^(\[[^\d\]][^\]]{0,11}\]|\([^\d)][^)]{0,11}\)|\p{Sc}|%|°[CF]?|USD|EUR|GBP|` +
	`([kMGTcmµun]?([mgsLlVAWJNB]|Hz|Pa|Wh|bar)|hPa|min|h|K|lbs?|ft|mph|rpm|ppm|pcs)[²³23]?(/\pL{1,3}[²³23]?)?)$`)

// leastRowsBelowUnits is how many rows must show that a column holds numbers.
const leastRowsBelowUnits = 2

// CheckNotUnits gives a fault if the record just read, the file's first, only names the units of the numbers below it.
// Loaded, it would be a row that nobody meant, and would turn those columns into text.
func (r *CSV) CheckNotUnits() *Fault {
	var columns []int
	for i, cell := range r.splitter.cells {
		if isBlank(cell) {
			continue
		}
		if !unitCell.Match(bytes.TrimSpace(cell)) {
			return nil
		}
		columns = append(columns, i)
	}
	below := r.sample(r.splitter.Dialect)
	if len(columns) == 0 || len(below) < leastRowsBelowUnits {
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
