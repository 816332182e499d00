package hints

import (
	"encoding/json"
	"errors"
	"slices"
)

// geoHint is GeoParquet's metadata. Only each column's box and list of geometry types depend on the rows.
type geoHint struct {
	// rest is all but the columns.
	rest    object
	columns map[string]object
}

func readGeo(text string) (*geoHint, error) {
	decoded, err := decodeObject(text)
	if err != nil || len(objectAt(decoded, "columns")) == 0 {
		return nil, errUnreadable
	}
	hint := &geoHint{rest: without(decoded, "columns", "creator"), columns: map[string]object{}}
	for name, value := range objectAt(decoded, "columns") {
		column, ok := value.(object)
		if !ok {
			return nil, errUnreadable
		}
		hint.columns[name] = column
	}
	return hint, nil
}

// fixedPart spells all that must be equal.
func (h *geoHint) fixedPart() string {
	columns := object{}
	for name, column := range h.columns {
		columns[name] = without(column, "bbox", "geometry_types")
	}
	return encodeJSON(with(h.rest, "columns", columns))
}

func mergeGeo(a, b *geoHint) (*geoHint, error) {
	if a == nil && b == nil {
		return nil, nil
	}
	if a == nil || b == nil || a.fixedPart() != b.fixedPart() {
		return nil, errors.New("their GeoParquet metadata differs in more than boxes and geometry types")
	}
	hint := &geoHint{rest: a.rest, columns: map[string]object{}}
	for name, column := range a.columns {
		other := b.columns[name]
		both := without(column, "bbox")
		both["geometry_types"] = unionOfTypes(column["geometry_types"], other["geometry_types"])
		if box := unionOfBoxes(column["bbox"], other["bbox"]); box != nil {
			both["bbox"] = box
		}
		hint.columns[name] = both
	}
	return hint, nil
}

// unionOfTypes keeps to the rule that an empty list means any type.
func unionOfTypes(a, b any) []any {
	first, _ := a.([]any)
	second, _ := b.([]any)
	if len(first) == 0 || len(second) == 0 {
		return []any{}
	}
	union := slices.Clone(first)
	for _, kind := range second {
		if name, ok := kind.(string); ok && !slices.Contains(union, any(name)) {
			union = append(union, name)
		}
	}
	return union
}

// unionOfBoxes returns nil, for unknown, unless both boxes are plain and have the same dimensions.
func unionOfBoxes(a, b any) []any {
	first := corners(a)
	second := corners(b)
	if len(first) == 0 || len(first) != len(second) {
		return nil
	}
	union := slices.Clone(a.([]any))
	for i := range union {
		isLower := i < len(union)/2
		if isLower == (second[i] < first[i]) {
			union[i] = b.([]any)[i]
		}
	}
	return union
}

// corners returns a box's lower and then its upper ends, or nil if it is malformed or crosses the antimeridian.
func corners(box any) (ends []float64) {
	items, _ := box.([]any)
	for _, item := range items {
		number, _ := item.(json.Number)
		end, err := number.Float64()
		if err != nil {
			return nil
		}
		ends = append(ends, end)
	}
	if len(ends) < 4 || len(ends)%2 != 0 || ends[0] > ends[len(ends)/2] {
		return nil
	}
	return ends
}

func (h *geoHint) encode() string { return encodeJSON(with(h.rest, "columns", h.columns)) }
