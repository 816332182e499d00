package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/codec"
	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// errMixed means that not all of a job's inputs can share an output.
var errMixed = errors.New("the inputs cannot all be merged")

// cohort is inputs that can share an output, with what that output must be like.
type cohort struct {
	inputs []table.File
	// opened is the first input, if it is open already.
	opened *parquet.File
	fields []schema.Field
	// keyValues are the footer keys of the input that stands for the cohort.
	keyValues map[string]string
	dating    dating
	// bound means that some input holds ancient values, so that dating matters.
	bound            bool
	codec            codec.Codec
	annotateVariants bool
}

// dating is all that decides how a file's ancient values are read.
type dating struct {
	calendar
	// int96 is set only where the calendar is split.
	int96 bool
}

// traits are what a file's schema says about merging it. Files of one schema share them.
type traits struct {
	// own reads the files as they are.
	own                      *parquet.Projection
	int96, variant, temporal bool
	// widensDates means that a date is read as a timestamp, which no calendar applies to.
	widensDates bool
}

// inspector looks at the inputs of one job.
type inspector struct {
	layout     *table.Layout
	projection *parquet.Projection
	traits     sync.Map
}

func (n *inspector) inspect(in *input) (_ *traits, err error) {
	if in.binding, err = n.projection.Bind(in.data); err != nil {
		return nil, err
	}
	return shared(&n.traits, in.binding, func() *traits {
		fields := in.binding.Fields
		t := &traits{
			own:      parquet.NewProjection(fields, false),
			int96:    anyField(fields, func(f *schema.Field) bool { return f.Annotation == schema.Int96 }),
			variant:  anyField(fields, func(f *schema.Field) bool { return f.Kind == schema.Variant }),
			temporal: anyField(fields, func(f *schema.Field) bool { return temporal(&f.Type) }),
		}
		for i, leaf := range n.projection.Leaves {
			stored := in.binding.Stored(i)
			t.widensDates = t.widensDates || stored != nil && stored.Kind == schema.Date && leaf.Field.Kind != schema.Date
		}
		return t
	}), nil
}

func (t *traits) dating(f *parquet.File) dating {
	c := calendarOf(f.KeyValues)
	return dating{c, c.split() && t.int96}
}

// found starts a cohort that is like the given input.
func (n *inspector) found(in *input, t *traits) *cohort {
	c := &cohort{fields: n.layout.Fields, keyValues: in.data.KeyValues, dating: t.dating(in.data), annotateVariants: t.variant}
	if n.mergesSchemas() {
		c.fields = in.binding.Fields
	}
	var first parquet.RowGroup
	if len(in.data.RowGroups) > 0 {
		first = in.data.RowGroups[0]
	}
	c.codec = first.Codec()
	return c
}

// admit is the quick check, which takes every input to be like the first. It returns errMixed if one is not.
func (n *inspector) admit(ctx context.Context, c *cohort, in *input) error {
	t, err := n.inspect(in)
	if errors.Is(err, parquet.ErrShredded) || errors.Is(err, failure.ErrRefused) && n.mergesSchemas() {
		return errMixed
	} else if err != nil {
		return err
	}
	if n.mergesSchemas() && (!reflect.DeepEqual(in.binding.Fields, c.fields) || hintsHold(c.keyValues, in.data.KeyValues, c.fields) != nil) {
		return errMixed
	}
	if d := t.dating(in.data); t.temporal && (d != c.dating || t.widensDates && d.legacy()) {
		if found, err := holdsAncientValues(ctx, in.data, t.own); found || err != nil {
			return cmp.Or(err, errMixed)
		}
	}
	return nil
}

func (n *inspector) mergesSchemas() bool { return len(n.layout.Fields) == 0 }

// finding is what a survey learns of one input.
type finding struct {
	alone *cohort
	// obstacle is why the input must be left as it is.
	obstacle error
}

// examine reads all that decides which cohort an input can join.
func (n *inspector) examine(ctx context.Context, in *input) (finding, error) {
	t, err := n.inspect(in)
	if err == nil && n.mergesSchemas() {
		if _, err = mergeFields(nil, in.binding.Fields); err != nil {
			return finding{obstacle: err}, nil
		}
		_, err = t.own.Bind(in.data)
	}
	if errors.Is(err, parquet.ErrShredded) {
		return finding{obstacle: parquet.ErrShredded}, nil
	} else if err != nil {
		return finding{}, err
	}
	alone := n.found(in, t)
	alone.inputs = []table.File{*in.File}
	if alone.bound, err = holdsAncientValues(ctx, in.data, t.own); alone.bound && t.widensDates && alone.dating.legacy() {
		return finding{obstacle: errors.New("it holds dates in Spark's legacy calendar, in a column that is now a timestamp")}, nil
	}
	return finding{alone: alone}, err
}

// join adds other's inputs, or says why they must stay apart.
func (c *cohort) join(other *cohort, mergesSchemas bool) error {
	if c.bound && other.bound && c.dating != other.dating {
		return errors.New("their dates before 1900 are in different calendars")
	}
	keyValues := c.keyValues
	if mergesSchemas {
		fields, keys, err := c.mergeSchema(other)
		if err != nil {
			return err
		}
		c.fields, keyValues = fields, keys
	}
	dated := c
	if other.bound || !c.bound && c.dating.legacy() {
		dated = other
	}
	c.keyValues, c.dating = withCalendarOf(keyValues, dated.keyValues), dated.dating
	c.inputs, c.bound = append(c.inputs, other.inputs...), c.bound || other.bound
	return nil
}

// mergeSchema returns the fields of both cohorts, and footer keys under which the columns of each keep their meaning.
func (c *cohort) mergeSchema(other *cohort) ([]schema.Field, map[string]string, error) {
	merged, err := mergeFields(c.fields, other.fields)
	keyValues := c.keyValues
	if err == nil && !reflect.DeepEqual(merged, c.fields) {
		keyValues = withoutSchemaHints(c.keyValues)
		if covering, _ := mergeFields(other.fields, c.fields); reflect.DeepEqual(covering, other.fields) {
			merged, keyValues = other.fields, other.keyValues
		}
	}
	return merged, keyValues, cmp.Or(err, hintsHold(keyValues, c.keyValues, c.fields), hintsHold(keyValues, other.keyValues, other.fields))
}

// survey sorts a job's inputs into cohorts, and explains what it keeps apart.
func (e *Engine) survey(ctx context.Context, job *Job) (cohorts []*cohort, notes []string, err error) {
	n := &inspector{layout: job.Layout, projection: e.projection(job.Layout)}
	var findings sync.Map
	l := e.startLoader(ctx, job.Inputs, opening{prepare: func(ctx context.Context, in *input) error {
		found, err := n.examine(ctx, in)
		findings.Store(in, found)
		return err
	}})
	defer l.stop()
	for {
		in, err := l.next(ctx)
		if in == nil {
			return cohorts, notes, err
		}
		in.data.Close()
		stored, _ := findings.LoadAndDelete(in)
		found := stored.(finding)
		var reason error
		if found.obstacle != nil {
			notes = append(notes, fmt.Sprintf("%s is left as it is: %v", in.Path, found.obstacle))
		} else if !slices.ContainsFunc(cohorts, func(c *cohort) bool { reason = c.join(found.alone, n.mergesSchemas()); return reason == nil }) {
			if reason != nil {
				notes = append(notes, fmt.Sprintf("%s and files like it are kept apart from %s: %v", in.Path, cohorts[len(cohorts)-1].inputs[0].Path, reason))
			}
			cohorts = append(cohorts, found.alone)
		}
	}
}
