package folder

import (
	"slices"
	"strings"
	"unicode"
)

// keepFirstFiles names outputs so that the rows of each folder's first file, by name, are in its first file again.
// Spark, PyArrow, DuckDB and Polars take a folder's columns and types from that file, so with another one
// first they could lose a column or fail. Seen has the files that lie in the folders before the swaps.
func keepFirstFiles(swaps []swap, seen contents) {
	byDir := map[string][]*swap{}
	for i := range swaps {
		if w := &swaps[i]; w.Cancelled == "" {
			byDir[w.Dir] = append(byDir[w.Dir], w)
		}
	}
	for dir, inDir := range byDir {
		keepFirstFile(inDir, seen[dir])
	}
}

func keepFirstFile(swaps []*swap, files map[string]input) {
	replacedBy := map[string]*swap{}
	var outputs []*output
	for _, w := range swaps {
		for _, in := range w.Inputs {
			replacedBy[in.Name] = w
		}
		for i := range w.Outputs {
			if MayHoldData(w.Outputs[i].Name) {
				outputs = append(outputs, &w.Outputs[i])
			}
		}
	}
	var before, after []string
	for name, file := range files {
		if !MayHoldData(name) || file.Size < smallestFile {
			continue
		}
		before = append(before, name)
		if replacedBy[name] == nil {
			after = append(after, name)
		}
	}
	if len(before) == 0 || len(outputs) == 0 {
		return
	}
	first := slices.Min(before)
	replacing := replacedBy[first]
	for _, out := range outputs {
		if replacing == nil {
			out.Name = sortedAfter(out.Name, first)
		}
		after = append(after, out.Name)
	}
	if replacing != nil && len(replacing.Outputs) > 0 {
		// The engine writes the group of the first input first.
		out := &replacing.Outputs[0]
		out.Name = sortedFirst(out.Name, slices.Min(after))
	}
}

// sortedAfter copies as little of the other name as it can, which may be long or hold the tag of an ordered run.
func sortedAfter(name, other string) string {
	if name > other {
		return name
	}
	for i, r := range other {
		if higher := max('z', r+1); unicode.IsLetter(higher) {
			return other[:i] + string(higher) + "-" + name
		}
	}
	return other + "-" + name
}

// sortedFirst gives up if the lowest name starts with punctuation, since only another such name would sort before it.
func sortedFirst(name, lowest string) string {
	const mostPrefixes = 4
	for count := range mostPrefixes + 1 {
		prefixed := strings.Repeat("0-", count) + name
		if prefixed <= lowest {
			return prefixed
		}
	}
	return name
}
