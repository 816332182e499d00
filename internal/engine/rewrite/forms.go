package rewrite

import (
	"fmt"
	"maps"
	"strings"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
)

// leafForm is how a folder stores a column, where readers care and the logical type does not say.
type leafForm int

const (
	// decimalAsBytes is the only form of a short decimal that Hive 2 reads. All other readers take it too.
	decimalAsBytes leafForm = iota + 1
	// By the format, a time or timestamp is in UTC under either annotation.
	// DuckDB and others give it a zone only under the current one.
	olderAnnotation
	currentAnnotation
	// fastparquet reads a time as a duration if it has the older annotation too, and otherwise as a number.
	onlyCurrentAnnotation
)

// leafForms holds forms by leafKey. It is never changed once made.
type leafForms map[string]leafForm

func leafKey(path []string) string { return strings.Join(path, "\x00") }

// findForms returns the forms in the files of a binding to their own schema.
func findForms(own *parquet.Projection, binding *parquet.Binding) leafForms {
	forms := leafForms{}
	for i, leaf := range own.Leaves {
		t := &leaf.Field.Type
		key := leafKey(leaf.Path)
		// Nanoseconds and timestamps without a zone mean the same to every reader, however they are annotated.
		annotationMatters := t.Unit != schema.Nanos && (t.Kind == schema.Time || t.Kind == schema.Timestamp && t.UTC)
		switch {
		case t.Kind == schema.Decimal && t.Width() <= 8 && binding.StoresBytes(i):
			forms[key] = decimalAsBytes
		case !annotationMatters:
		case !binding.HasLogicalType(i):
			forms[key] = olderAnnotation
		case t.Kind == schema.Time && !binding.HasConvertedType(i):
			forms[key] = onlyCurrentAnnotation
		default:
			forms[key] = currentAnnotation
		}
	}
	return forms
}

func (f leafForms) covers(other leafForms) bool {
	for key, form := range other {
		if f[key] != form {
			return false
		}
	}
	return true
}

// merge returns the forms of both, or says why there are none.
func (f leafForms) merge(other leafForms) (leafForms, error) {
	if f.covers(other) {
		return f, nil
	}
	for key, form := range other {
		if f[key] != 0 && f[key] != form {
			name := strings.ReplaceAll(key, "\x00", ".")
			return nil, fmt.Errorf("column %s is annotated in two ways, which some readers take for different types", name)
		}
	}
	both := maps.Clone(other)
	maps.Copy(both, f)
	return both, nil
}

// formOf says how to store a leaf of a folder, so that its readers see no change.
func (g *mergeGroup) formOf(leaf *parquet.Leaf) writer.Form {
	stored := g.forms[leafKey(leaf.Path)]
	form := writer.Form{
		DecimalAsBytes:  stored == decimalAsBytes,
		NoLogicalType:   stored == olderAnnotation,
		NoConvertedType: stored == onlyCurrentAnnotation,
	}
	if list := g.categories.Of(leaf.Path); list != nil {
		form.Categories = list.Values()
		form.NoDictionary = list.ForbidsDictionary()
	} else {
		form.NoDictionary = leaf.Field.Kind == schema.String && g.footer.NeedsPlainText()
	}
	return form
}
