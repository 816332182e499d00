package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/ingest/shred"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// A first guess at a new table's schema comes from this many records of this many files.
const (
	sampleFiles   = 32
	sampleRecords = 1000
)

// shape is the schema that a batch is loaded with.
type shape struct {
	fields []schema.Field
	// added are the paths of the fields that the table lacks, and untyped those of which no value was seen.
	added, untyped [][]string
	// provisional says that not all records were surveyed, so one that does not fit calls for a survey of all.
	provisional bool
	warnings    []string
}

// firstShape is the cheapest schema that is likely to fit. Where more batches
// follow, new columns must suit those too, so all is surveyed at once.
func (r *run) firstShape(ctx context.Context, batch, pending []*file) (shape, error) {
	switch {
	case r.info != nil:
		return shape{fields: r.columns(), provisional: r.MergeSchema}, nil
	case len(batch) < len(pending):
		return r.infer(ctx, pending, 0)
	}
	var sample []*file
	for i := 0; i < len(batch); i += len(batch)/sampleFiles + 1 {
		sample = append(sample, batch[i])
	}
	s, err := r.infer(ctx, sample, sampleRecords)
	if err != nil || len(s.fields) == 0 ||
		slices.ContainsFunc(r.PartitionBy, func(column string) bool { return !s.mentionedIn(column) }) ||
		r.checkTypes(s) != nil {
		return r.infer(ctx, batch, 0)
	}
	return s, nil
}

// mentionedIn reports whether a partition column, or a transform of one, can refer to a typed column of the shape.
func (s *shape) mentionedIn(spec string) bool {
	path := strings.Split(strings.Trim(spec[strings.LastIndexAny(spec, "(,")+1:], " )"), ".")
	return schema.Find(s.fields, path) != nil &&
		!slices.ContainsFunc(s.untyped,
			func(untyped []string) bool { return slices.EqualFunc(untyped, path, strings.EqualFold) })
}

// infer extends the table's schema for the files, or for so many records of each.
func (r *run) infer(ctx context.Context, files []*file, limit int) (shape, error) {
	survey, err := r.survey(ctx, files, limit)
	if err != nil {
		return shape{}, err
	}
	inference := shred.Inference{Types: r.Types, Drop: r.Drop}
	fields, err := inference.Extend(r.columns(), survey)
	if err != nil {
		return shape{}, fmt.Errorf("%s: %w", r.Source.Location, err)
	}
	s := shape{fields: fields, added: inference.Added, provisional: limit > 0, warnings: inference.Warnings}
	if s.provisional {
		s.untyped = inference.Untyped
	} else if r.info == nil && len(fields) > 0 {
		err = r.checkTypes(s)
	}
	return s, err
}

// checkTypes catches a misspelt name in --type, before a table is created without it.
func (r *run) checkTypes(s shape) error {
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		if fieldAt(s.fields, strings.Split(name, ".")) == nil && schema.Index(s.fields, name) < 0 {
			return failure.Usagef("--type names %q, but no record in %s has such a field", name, r.Source.Location)
		}
	}
	return nil
}

func fieldAt(fields []schema.Field, path []string) (field *schema.Field) {
	for _, name := range path {
		i := schema.Index(fields, name)
		if field != nil && field.Kind != schema.Struct {
			i = slices.Index(map[schema.Kind][]string{schema.List: {"element"}, schema.Map: {"key", "value"}}[field.Kind],
				name)
		}
		if i < 0 {
			return nil
		}
		field = &fields[i]
		fields = field.Fields
	}
	return field
}

// describe spells a type with its parts.
func describe(t *schema.Type) string {
	if len(t.Fields) == 0 {
		return t.Describe()
	}
	parts := make([]string, len(t.Fields))
	for i := range t.Fields {
		parts[i] = describe(&t.Fields[i].Type)
		if t.Kind == schema.Struct {
			parts[i] = t.Fields[i].Name + ": " + parts[i]
		}
	}
	return fmt.Sprintf("%s<%s>", t.Kind, strings.Join(parts, ", "))
}

// checkPartitioning makes sure that --partition-by, if given, says what the table does.
func checkPartitioning(info *table.Info, wanted []string) error {
	if len(wanted) == 0 || info.PartitionedBy(wanted) {
		return nil
	}
	actual := info.Partitioning()
	return failure.Usagef("%s is partitioned by [%s], not by [%s]; --partition-by is for a new table, so leave it out",
		info.Location, strings.Join(actual, ", "), strings.Join(wanted, ", "))
}
