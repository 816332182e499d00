// Package hints knows what writers put in a Parquet footer beside the schema, and how that merges.
//
// In a plain folder the file is the only schema, so readers act on these hints. Files merge only
// where each hint is equal or has a rule here. Each convention has a file, and keys.go lists the keys.
package hints

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/schema"
)

// errUnreadable marks a hint that we cannot follow. It is then treated as an unknown key.
var errUnreadable = errors.New("the hint cannot be read")

// File is what the rules need to know of one file.
type File struct {
	Fields    []schema.Field
	KeyValues map[string]string
	CreatedBy string
	Rows      int64
}

// Footer is what the footers of one or more files tell their readers. It is never changed once made.
type Footer struct {
	fields []schema.Field
	hive   hiveTimeRules
	// arrow is nil without an Arrow schema.
	arrow []arrowField
	// Arrow's readers take their keys from inside the Arrow schema, if there is one. Others read the outer ones.
	outer, inner keySet
}

// keySet is a set of keys, decoded. A convention that it does not follow is nil.
type keySet struct {
	equal map[string]string
	// fixesSchema means that one of the equal keys lists the columns.
	fixesSchema bool
	pandas      *pandasHint
	spark       *sparkHint
	geo         *geoHint
}

// Read decodes a file's footer keys.
func Read(file File) *Footer {
	f := &Footer{fields: file.Fields, hive: readHiveTimeRules(file), outer: readKeys(file.KeyValues, file)}
	f.inner = f.outer
	text, found := file.KeyValues[arrowKey]
	if !found {
		return f
	}
	fields, innerKeys, err := decodeArrow(text)
	if err != nil || !arrowDescribes(fields, file.Fields) {
		f.outer.keepAsItIs(arrowKey, text)
		f.inner = f.outer
		return f
	}
	f.arrow = fields
	f.inner = readKeys(innerKeys, file)
	return f
}

func readKeys(keyValues map[string]string, file File) keySet {
	set := keySet{equal: map[string]string{}}
	for key, value := range keyValues {
		var err error
		switch {
		case key == pandasKey:
			set.pandas, err = readPandas(value, file.Rows)
		case key == sparkKey:
			set.spark, err = readSpark(value, file.Fields)
		case key == geoKey:
			set.geo, err = readGeo(value)
		case ruleFor(key) == equal:
			set.equal[key] = value
		}
		if err != nil || ruleFor(key) == equalSchema {
			set.keepAsItIs(key, value)
		}
	}
	return set
}

func (s *keySet) keepAsItIs(key, value string) {
	s.equal[key] = value
	s.fixesSchema = true
}

// Merge returns the footer for the rows of a followed by those of b, or says why there is none.
// fields is the schema that holds the columns of both.
func Merge(a, b *Footer, fields []schema.Field) (_ *Footer, err error) {
	f := &Footer{fields: fields}
	f.hive, err = mergeHiveTimeRules(a.hive, b.hive)
	if err != nil {
		return nil, err
	}
	f.outer, err = mergeKeys(a.outer, b.outer, a.fields, b.fields)
	if err != nil {
		return nil, err
	}
	f.inner = f.outer
	if a.arrow == nil && b.arrow == nil {
		return f, nil
	}
	f.arrow, err = mergeArrow(a, b, fields)
	if err != nil {
		return nil, err
	}
	f.inner, err = mergeKeys(a.inner, b.inner, a.fields, b.fields)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func mergeKeys(a, b keySet, aFields, bFields []schema.Field) (set keySet, err error) {
	if key, found := firstDifference(a.equal, b.equal); found {
		return set, fmt.Errorf("their footers differ in the key %q", key)
	}
	if a.fixesSchema && fmt.Sprint(aFields) != fmt.Sprint(bFields) {
		return set, errors.New("their columns differ, and their footers list them in a form that cannot be merged")
	}
	set = keySet{equal: a.equal, fixesSchema: a.fixesSchema}
	set.pandas, err = mergePandas(a.pandas, b.pandas, aFields, bFields)
	if err != nil {
		return set, err
	}
	set.spark, err = mergeSpark(a.spark, b.spark)
	if err != nil {
		return set, err
	}
	set.geo, err = mergeGeo(a.geo, b.geo)
	return set, err
}

// firstDifference returns the first key that only one of the maps has, or on which they disagree.
func firstDifference(a, b map[string]string) (key string, found bool) {
	if maps.Equal(a, b) {
		return "", false
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	keys = slices.DeleteFunc(keys, func(key string) bool {
		inA, aHas := a[key]
		inB, bHas := b[key]
		return aHas == bHas && inA == inB
	})
	return slices.Min(keys), true
}

// Output describes one new file.
type Output struct {
	// FirstRow is how many rows went to the files before it.
	FirstRow, Rows int64
	// Categories are those of all the merged files. Nil leaves the hints' own counts.
	Categories *Categories
}

// KeyValues returns the footer keys of a new file, except for the calendar's.
func (f *Footer) KeyValues(out Output) map[string]string {
	keyValues := f.outer.encode(f.fields, out)
	maps.Copy(keyValues, f.hive.keys)
	if f.arrow != nil {
		fields := withWiderCodes(out.Categories, f.arrow, f.root(), nil)
		keyValues[arrowKey] = encodeArrow(fields, f.inner.encode(f.fields, out))
	}
	return keyValues
}

func (s *keySet) encode(fields []schema.Field, out Output) map[string]string {
	keyValues := maps.Clone(s.equal)
	if s.pandas != nil {
		keyValues[pandasKey] = s.pandas.encode(out)
	}
	if s.spark != nil {
		keyValues[sparkKey] = s.spark.encode(fields)
	}
	if s.geo != nil {
		keyValues[geoKey] = s.geo.encode()
	}
	return keyValues
}

// Digest stands for a longer text.
type Digest = xxh3.Uint128

// Family is equal for any two footers that can merge, so that a file is tried only against its own family.
func (f *Footer) Family() Digest {
	var geo string
	if f.outer.geo != nil {
		geo = f.outer.geo.fixedPart()
	}
	return xxh3.HashString128(fmt.Sprintf("%q %q", f.outer.equal, geo))
}

// Signature is equal for files whose footers say the same, once all that describes one write is left out.
// Merging a second such file changes nothing, unless it NumbersRows.
func (f *Footer) Signature() Digest {
	return xxh3.HashString128(fmt.Sprintf("%q %q", f.KeyValues(Output{}), f.CreatedBy()))
}

// NumbersRows reports whether the footer holds a value for each row, by position, so that rows must keep their order.
func (f *Footer) NumbersRows() bool {
	return f.outer.pandas.numbersRows() || f.inner.pandas.numbersRows()
}

// root returns the columns as one struct.
func (f *Footer) root() *schema.Field {
	return &schema.Field{Type: schema.Type{Kind: schema.Struct, Fields: f.fields}}
}
