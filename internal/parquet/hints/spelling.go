package hints

import (
	"maps"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/lazyregexp"
)

// This file tells which files can share the result of Read, which would otherwise cost more than a tiny file's data.

// Spelling identifies a file's footer keys byte for byte.
func Spelling(file File) Digest {
	sum := xxh3.HashString128(file.CreatedBy)
	for key, value := range file.KeyValues {
		pair := xxh3.HashString128Seed(value, xxh3.HashString(key))
		sum.Hi += pair.Hi
		sum.Lo += pair.Lo
	}
	return sum
}

// SpellingWithoutRange is Spelling without the ends of an unnamed pandas RangeIndex, which make the keys of
// ordinary files differ by their number of rows. It is slower than Spelling, but much quicker than Read.
func SpellingWithoutRange(file File) Digest {
	text, found := withoutRange(file.KeyValues[pandasKey])
	if !found {
		return Spelling(file)
	}
	file.KeyValues = maps.Clone(file.KeyValues)
	file.KeyValues[pandasKey] = text
	if fields, inner, err := decodeArrow(file.KeyValues[arrowKey]); err == nil {
		if text, found := withoutRange(inner[pandasKey]); found {
			inner[pandasKey] = text
			file.KeyValues[arrowKey] = encodeArrow(fields, inner)
		}
	}
	return Spelling(file)
}

// PyArrow and fastparquet both begin an unnamed range so, and then give its three numbers.
const unnamedRange = `"index_columns": [{"kind": "range", "name": null`

var rangeEnds = lazyregexp.New(`^(, "(start|stop|step)": -?\d{1,18}){3}`)

func withoutRange(pandas string) (_ string, found bool) {
	before, after, found := strings.Cut(pandas, unnamedRange)
	if !found {
		return pandas, false
	}
	return before + unnamedRange + after[len(rangeEnds.FindString(after)):], true
}

// DependsOnRows reports whether the footer holds only for files with exactly its Spelling and its number of rows.
// Otherwise it holds for all with its SpellingWithoutRange.
func (f *Footer) DependsOnRows() bool { return f.outer.dependsOnRows() || f.inner.dependsOnRows() }

func (s *keySet) dependsOnRows() bool {
	keptAsItIs := s.equal[pandasKey] != "" || s.equal[arrowKey] != ""
	return keptAsItIs || s.pandas != nil && s.pandas.namedRange
}
