package hints

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
)

// pandasHint says how to rebuild a DataFrame: its index, its column labels and each column's dtype.
type pandasHint struct {
	// rest is all but the columns and a range index.
	rest object
	// columns may name some that the file lacks, such as partition columns, and leave out some that it has.
	columns []object
	// index is set for a named RangeIndex, whose values are stored nowhere else.
	index *rangeIndex
	// namedRange is set even if the range does not fit the file, so that index is nil.
	namedRange bool
}

type rangeIndex struct {
	Kind  string `json:"kind"`
	Name  any    `json:"name"`
	Start int64  `json:"start"`
	Stop  int64  `json:"stop"`
	Step  int64  `json:"step"`
}

var (
	// plainDtype matches the dtypes that readers choose without a hint.
	plainDtype = lazyregexp.New(`^(u?int\d+|float\d+|bool|object|str|datetime64\[\w+(, UTC)?\])$`)
	// specialKind matches the kinds of column whose dtype is not the whole story. fastparquet names nullable ones here.
	specialKind = lazyregexp.New(`^(categorical|boolean|timedelta|[A-Z])`)
	// neverNull matches the dtypes that cannot hold a null.
	neverNull = lazyregexp.New(`^(u?int\d+|bool)$`)
)

func readPandas(text string, rows int64) (*pandasHint, error) {
	decoded, err := decodeObject(text)
	if err != nil {
		return nil, err
	}
	columns, hasColumns := objectsIn(decoded["columns"])
	levels, hasIndex := decoded["index_columns"].([]any)
	if !hasColumns || !hasIndex {
		return nil, errUnreadable
	}
	hint := &pandasHint{rest: without(decoded, "columns"), columns: columns}
	if !slices.ContainsFunc(levels, func(level any) bool { _, stored := level.(string); return !stored }) {
		return hint, nil
	}
	var index rangeIndex
	if len(levels) > 1 || json.Unmarshal([]byte(encodeJSON(levels[0])), &index) != nil || index.Kind != "range" {
		return nil, errUnreadable
	}
	hint.rest["index_columns"] = []any{}
	hint.namedRange = index.Name != nil
	// An unnamed range only counts rows, and a reader of the folder counts them afresh.
	// So does any reader if the range does not fit the file.
	if hint.namedRange && index.Step != 0 && index.length() == rows {
		index.Stop = index.Start + rows*index.Step
		hint.index = &index
	}
	return hint, nil
}

// IsUnnamedIndex reports whether a column is where pandas or Dask stores row labels, whatever the table.
func IsUnnamedIndex(column string) bool {
	return strings.HasPrefix(column, "__index_level_") || column == "__null_dask_index__"
}

func (r *rangeIndex) length() int64 {
	span := r.Stop - r.Start
	if span%r.Step != 0 {
		return span/r.Step + 1
	}
	return span / r.Step
}

func (h *pandasHint) numbersRows() bool { return h != nil && h.index != nil }

func mergePandas(a, b *pandasHint, aFields, bFields []schema.Field) (_ *pandasHint, err error) {
	if a == nil || b == nil {
		if only := cmp.Or(a, b); only != nil && !only.isPlain() {
			return nil, errors.New("only one has pandas metadata, which holds an index or dtypes of its own")
		}
		return nil, nil
	}
	hint := &pandasHint{rest: a.rest}
	hint.index, err = joinRanges(a.index, b.index)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(a.frame(), b.frame()) {
		return nil, errors.New("their pandas indexes, column labels or attributes differ")
	}
	hint.columns, err = mergePandasColumns(a.columns, b.columns, aFields, bFields)
	return hint, err
}

func joinRanges(a, b *rangeIndex) (*rangeIndex, error) {
	if a == nil && b == nil {
		return nil, nil
	}
	if a == nil || b == nil || !reflect.DeepEqual(a.Name, b.Name) || a.Step != b.Step || a.Stop != b.Start {
		name := cmp.Or(a, b).Name
		return nil, fmt.Errorf("the pandas index %v is stored only as a range, and the ranges do not join up", name)
	}
	joined := *a
	joined.Stop = b.Stop
	return &joined, nil
}

// frame returns what the hint says of the DataFrame as a whole, without what readers assume anyway.
func (h *pandasHint) frame() object {
	frame := without(h.rest, "creator", "pandas_version")
	labels, _ := objectsIn(frame["column_indexes"])
	unnamed := len(labels) == 1 && labels[0]["name"] == nil
	if unnamed && (labels[0]["numpy_type"] == "object" || labels[0]["numpy_type"] == "str") {
		delete(frame, "column_indexes")
	}
	for key, value := range frame {
		if spelled := encodeJSON(value); spelled == "[]" || spelled == "{}" {
			delete(frame, key)
		}
	}
	return frame
}

func (h *pandasHint) isPlain() bool {
	special := slices.ContainsFunc(h.columns, func(column object) bool { return !isPlainPandasColumn(column) })
	return h.index == nil && len(h.frame()) == 0 && !special
}

// isPlainPandasColumn reports whether a column reads the same without its entry.
func isPlainPandasColumn(column object) bool {
	details := without(objectAt(column, "metadata"), "precision", "scale")
	if details["timezone"] == "UTC" {
		delete(details, "timezone")
	}
	return len(details) == 0 && textAt(column, "name") == storedName(column) &&
		plainDtype.MatchString(textAt(column, "numpy_type")) && !specialKind.MatchString(textAt(column, "pandas_type"))
}

func storedName(column object) string {
	return cmp.Or(textAt(column, "field_name"), textAt(column, "name"))
}

func isCategorical(column object) bool { return column["pandas_type"] == "categorical" }

// pandasSide is one of the two hints being merged.
type pandasSide struct {
	entries map[string]object
	// stored has the file's columns, and is false for those of Parquet's null type.
	stored map[string]bool
}

func newPandasSide(columns []object, fields []schema.Field) pandasSide {
	side := pandasSide{entries: map[string]object{}, stored: map[string]bool{}}
	for _, column := range columns {
		side.entries[storedName(column)] = column
	}
	for _, field := range fields {
		side.stored[field.Name] = field.Kind != schema.Null
	}
	return side
}

func mergePandasColumns(a, b []object, aFields, bFields []schema.Field) (columns []object, err error) {
	first := newPandasSide(a, aFields)
	second := newPandasSide(b, bFields)
	done := map[string]bool{}
	for _, column := range slices.Concat(a, b) {
		name := storedName(column)
		if done[name] {
			continue
		}
		done[name] = true
		switch {
		case first.stored[name] && second.stored[name]:
			column, err = mergePandasColumn(name, first.entries[name], second.entries[name])
		case first.stored[name]:
			column = allowingNulls(first.entries[name])
		case second.stored[name]:
			column = allowingNulls(second.entries[name])
		}
		if err != nil {
			return nil, err
		}
		if column != nil {
			columns = append(columns, column)
		}
	}
	return columns, nil
}

// allowingNulls keeps fastparquet from reading a column that gains nulls into an array that cannot hold them.
func allowingNulls(column object) object {
	if isPlainPandasColumn(column) && neverNull.MatchString(textAt(column, "numpy_type")) {
		return with(column, "numpy_type", "object")
	}
	return column
}

func mergePandasColumn(name string, a, b object) (object, error) {
	switch {
	case reflect.DeepEqual(a, b):
		return a, nil
	case isCategorical(a) && isCategorical(b) && reflect.DeepEqual(withCategories(a, 0), withCategories(b, 0)):
		return a, nil
	case a == nil && isPlainPandasColumn(b), b == nil && isPlainPandasColumn(a):
		return nil, nil
	case isPlainPandasColumn(a) && isPlainPandasColumn(b):
		if b["numpy_type"] == "object" && neverNull.MatchString(textAt(a, "numpy_type")) {
			return b, nil
		}
		return a, nil
	}
	return nil, fmt.Errorf("pandas reads column %s as both %s and %s", name, describeDtype(a), describeDtype(b))
}

func describeDtype(column object) string {
	if column == nil {
		return "its stored type"
	}
	words := []string{textAt(column, "pandas_type"), textAt(column, "numpy_type")}
	if details := objectAt(column, "metadata"); len(details) > 0 {
		words = append(words, encodeJSON(details))
	}
	return strings.Join(slices.Compact(words), " ")
}

// withCategories returns the entry of a categorical with that many categories.
func withCategories(column object, count int) object {
	column = with(column, "metadata", with(objectAt(column, "metadata"), "num_categories", count))
	column["numpy_type"] = fmt.Sprint("int", codeBits(count, true))
	return column
}

func (h *pandasHint) encode(out Output) string {
	columns := append([]object{}, h.columns...)
	for i, column := range columns {
		if count, known := out.Categories.count([]string{storedName(column)}); known && isCategorical(column) {
			columns[i] = withCategories(column, count)
		}
	}
	encoded := with(h.rest, "columns", columns)
	if h.index != nil {
		part := *h.index
		part.Start += out.FirstRow * part.Step
		part.Stop = part.Start + out.Rows*part.Step
		encoded["index_columns"] = []any{part}
	}
	return encodeJSON(encoded)
}

// NeedsPlainText reports whether text must be stored without a dictionary, as fastparquet stores it.
// It gives text from a dictionary another dtype, and fails on a column that has both forms.
func (f *Footer) NeedsPlainText() bool {
	return f.outer.pandas != nil && objectAt(f.outer.pandas.rest, "creator")["library"] == "fastparquet"
}
