package shred

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

// Inference turns a Survey into a schema.
type Inference struct {
	// Types gives the types of new fields, by dotted path, in place of inferred ones.
	Types map[string]schema.Type
	// Drop names the fields to leave out, as dotted paths.
	Drop []string

	// Added lists the paths of the new fields, and Untyped those that never had a value.
	Added, Untyped [][]string
	// Warnings tell of fields that a stray value has made text.
	Warnings []string
	survey   *Survey
}

// Extend returns the fields with those added that only the survey has.
func (f *Inference) Extend(fields []schema.Field, survey *Survey) ([]schema.Field, error) {
	if survey.root.crowded {
		return nil, fmt.Errorf("the records have over %d different fields, too many to infer a schema; "+
			"create the table with a map or string column for what is keyed by data", maxColumns)
	}
	f.survey = survey
	t := f.extend(schema.Type{Kind: schema.Struct, Fields: fields}, &survey.root, nil, true)
	return t.Fields, nil
}

// extend adds members to the structs of a type, and if announce is set, lists them in Added.
func (f *Inference) extend(t schema.Type, o *outline, path []string, announce bool) schema.Type {
	if o == nil {
		return t
	}
	t.Fields = slices.Clone(t.Fields)
	switch t.Kind {
	case schema.List:
		t.Fields[0].Type = f.extend(t.Fields[0].Type, o.element, below(path, "element"), announce)
	case schema.Map:
		for _, value := range append([]*outline{o.element}, o.members...) {
			t.Fields[1].Type = f.extend(t.Fields[1].Type, value, below(path, "value"), announce)
		}
	case schema.Struct:
		own := len(t.Fields)
		for _, member := range columnsOf(o, t.Fields) {
			if i := schema.Index(t.Fields[:own], member.name); i >= 0 {
				t.Fields[i].Type = f.extend(t.Fields[i].Type, member, below(path, t.Fields[i].Name), announce)
				continue
			}
			memberPath := below(path, member.name)
			if isListed(f.Drop, memberPath) {
				continue
			}
			t.Fields = append(t.Fields, f.field(member, memberPath))
			if announce {
				f.Added = append(f.Added, memberPath)
			}
		}
	}
	return t
}

func below(path []string, name string) []string { return append(slices.Clip(path), name) }

func (f *Inference) field(o *outline, path []string) schema.Field {
	return schema.Field{Name: path[len(path)-1], Type: f.infer(ensure(&o), path)}
}

// infer returns a field's type. If its values differ in shape, that is a string, which can hold any JSON.
func (f *Inference) infer(o *outline, path []string) schema.Type {
	for name, t := range f.Types {
		if strings.EqualFold(name, strings.Join(path, ".")) {
			return t
		}
	}
	switch {
	case o.shapes == 0 && !o.guess.Blank():
		if intruder := o.guess.Intruder(); intruder != "" {
			name := strings.Join(path, ".")
			f.Warnings = append(f.Warnings,
				fmt.Sprintf("column %s is text because of values like %s, though others are numbers, "+
					"dates or truth values; --type sets the type of a new column", name, intruder))
		}
		return o.guess.Type(&f.survey.Parser.Options)
	case !o.guess.Blank() || o.crowded:
		// Scalars are mixed with nested values, or the keys are data.
	case o.shapes == 0 || o.shapes == 1<<structure && len(o.members) == 0:
		f.Untyped = append(f.Untyped, path)
	case o.shapes == 1<<structure:
		if t := f.extend(schema.Type{Kind: schema.Struct}, o, path, false); len(t.Fields) > 0 {
			return t
		}
		f.Drop = append(slices.Clip(f.Drop), strings.Join(path, "."))
	case o.shapes == 1<<list:
		return schema.Type{Kind: schema.List, Fields: []schema.Field{f.field(o.element, below(path, "element"))}}
	case o.shapes == 1<<mapping:
		key := f.field(o.key, below(path, "key"))
		key.Required = true
		return schema.Type{Kind: schema.Map, Fields: []schema.Field{key, f.field(o.element, below(path, "value"))}}
	case o.shapes == 1<<variant:
		return schema.Type{Kind: schema.Variant}
	}
	return schema.Type{Kind: schema.String}
}
