package rewrite

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// mergeGroup is inputs that can share an output, with what that output must be like.
type mergeGroup struct {
	inputs []table.File
	// opened is the first input, if it is open already.
	opened *parquet.File
	key    groupKey
	// kind is that of the first input, and kinds has those of the others.
	kind  fileKind
	kinds map[fileKind]bool

	fields           []schema.Field
	codec            codec.Codec
	annotateVariants bool
	// shredding is that of the first input, whose order of parts the output keeps.
	shredding parquet.Shredding

	dating dating
	// datedBy is the footer keys of the input whose calendar the output takes.
	datedBy map[string]string
	// ancient means that some input holds ancient values, so that dating matters.
	ancient bool

	// These are set only in a folder.
	footer     *hints.Footer
	categories *hints.Categories
	forms      leafForms
	// common is the columns that every input has, or nil while that is all of the fields.
	common []schema.Field
}

// groupKey is what must be equal in all inputs of a group.
type groupKey struct {
	shredding parquet.Shredding
	family    hints.Digest
}

// fileKind is equal for files with one schema whose footers say the same.
type fileKind struct {
	schema *parquet.Binding
	footer hints.Digest
}

// dating is the calendar and storage that decide how a file's ancient values are read.
type dating struct {
	calendar
	// int96 is set only where the calendar is split.
	int96 bool
}

// join adds a group of one input. Otherwise it changes nothing, and says why they must stay apart.
func (g *mergeGroup) join(other *mergeGroup, wholeTable bool) error {
	if g.key.shredding != other.key.shredding {
		return errors.New("their variants are shredded differently")
	}
	if g.ancient && other.ancient && g.dating != other.dating {
		return errors.New("their dates before 1900 are in different calendars")
	}
	if g.footer != nil {
		if err := g.joinFooter(other, wholeTable); err != nil {
			return err
		}
	}
	if other.ancient || !g.ancient && g.dating.legacy() {
		g.dating = other.dating
		g.datedBy = other.datedBy
	}
	g.ancient = g.ancient || other.ancient
	g.annotateVariants = g.annotateVariants || g.footer != nil && other.annotateVariants
	g.inputs = append(g.inputs, other.inputs...)
	return nil
}

func (g *mergeGroup) joinFooter(other *mergeGroup, wholeTable bool) (err error) {
	fields := g.fields
	footer := g.footer
	common := g.common
	known := other.kind == g.kind || g.kinds[other.kind]
	if !known || footer.NumbersRows() {
		common = g.commonWith(other.fields)
		if len(common) == 0 {
			return errors.New("they have no column in common")
		}
		fields, err = mergeSchemas(g.fields, other.fields)
		if err != nil {
			return err
		}
		footer, err = hints.Merge(g.footer, other.footer, fields)
		if err != nil {
			return err
		}
	}
	if err := g.categories.Conflict(other.categories, wholeTable); err != nil {
		return err
	}
	forms, err := g.forms.merge(other.forms)
	if err != nil {
		return err
	}
	g.fields = fields
	g.footer = footer
	g.forms = forms
	g.common = common
	if g.kinds == nil {
		g.kinds = map[fileKind]bool{}
	}
	g.kinds[other.kind] = true
	if g.categories == nil {
		g.categories = other.categories
	} else {
		g.categories.TakeIn(other.categories)
	}
	return nil
}

// commonWith returns those of a file's columns that every input has too. Without one, they may be of different tables.
func (g *mergeGroup) commonWith(fields []schema.Field) []schema.Field {
	common := g.common
	if common == nil {
		common = g.fields
	}
	index := indexFields(common)
	return slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		_, found := index.byLowerCase[strings.ToLower(f.Name)]
		return !found || hints.IsUnnamedIndex(f.Name)
	})
}

// mergeSchemas keeps the column order of a schema that has all the columns of the other.
func mergeSchemas(a, b []schema.Field) ([]schema.Field, error) {
	merged, err := mergeFields(a, b)
	if err != nil || reflect.DeepEqual(merged, a) {
		return merged, err
	}
	if covering, _ := mergeFields(b, a); reflect.DeepEqual(covering, b) {
		return b, nil
	}
	return merged, nil
}

// configure makes a writer's files take the form that the group's readers need.
func (g *mergeGroup) configure(spec *writerSpec) {
	spec.AnnotateVariants = g.annotateVariants
	if g.footer != nil {
		spec.Fields = withoutConstantIDs(spec.Fields)
		spec.CreatedBy = g.footer.CreatedBy()
		spec.Form = g.formOf
	}
	spec.keyValues = func(firstRow, rows int64) map[string]string {
		keyValues := hints.Calendar(g.datedBy)
		if g.footer != nil {
			out := hints.Output{FirstRow: firstRow, Rows: rows, Categories: g.categories}
			maps.Copy(keyValues, g.footer.KeyValues(out))
		}
		return keyValues
	}
}
