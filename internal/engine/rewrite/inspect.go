package rewrite

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// errMixed means that not all of a job's inputs are like the first.
var errMixed = errors.New("the inputs cannot all be merged")

// errNoColumns describes the file of an empty DataFrame. Such a file has no rows either.
var errNoColumns = errors.New("it has no columns")

// keptFooters bounds the decoded footers that are held in case other files have the same.
const keptFooters = 1024

// inspector looks at the inputs of one job. It is safe for concurrent use.
type inspector struct {
	job        *Job
	projection *parquet.Projection
	traits     sync.Map
	footers    sync.Map
	stored     atomic.Int64
}

// traits are what a file's schema says about merging it. Files of one schema share them.
type traits struct {
	// own reads the files as they are.
	own                      *parquet.Projection
	int96, variant, temporal bool
	// widensDates means that a date is read as a timestamp, which no calendar applies to.
	widensDates bool
	forms       leafForms
	// obstacle is why the files must be left as they are.
	obstacle error
	// shredding is Sorted.
	shredding parquet.Shredding

	// likeFirst means that the columns are those of the first input, in forms that its output keeps.
	likeFirst bool
	compare   sync.Once
}

// footer is a folder file's decoded footer keys. Files whose keys are spelled alike share it.
type footer struct {
	*hints.Footer
	family, signature hints.Digest
	categoricals      []hints.Categorical
}

// inFolder reports whether no table gives the schema, so that the files' own must be merged.
func (n *inspector) inFolder() bool { return len(n.job.Layout.Fields) == 0 }

func (n *inspector) inspect(in *input) (_ *traits, err error) {
	in.binding, err = n.projection.Bind(in.data)
	if err != nil {
		return nil, err
	}
	return shared(&n.traits, in.binding, func() *traits { return n.newTraits(in) }), nil
}

func (n *inspector) newTraits(in *input) *traits {
	fields := in.binding.Fields
	t := &traits{
		shredding: in.binding.Shredding.Sorted(),
		int96:     schema.Any(fields, func(f *schema.Field) bool { return f.Annotation == schema.Int96 }),
		variant:   schema.Any(fields, func(f *schema.Field) bool { return f.Kind == schema.Variant }),
		temporal:  schema.Any(fields, func(f *schema.Field) bool { return temporal(&f.Type) }),
	}
	for i, leaf := range n.projection.Leaves {
		stored := in.binding.Stored(i)
		t.widensDates = t.widensDates || stored != nil && stored.Kind == schema.Date && leaf.Field.Kind != schema.Date
	}
	if !n.inFolder() {
		t.own = parquet.NewProjection(fields, false)
		return t
	}
	if len(fields) == 0 {
		t.obstacle = errNoColumns
		return t
	}
	t.own = newProjection(n.job.Layout, fields)
	_, t.obstacle = mergeFields(nil, fields)
	if t.obstacle != nil {
		return t
	}
	// Any other error shows when the file is read.
	own, err := t.own.Bind(in.data)
	t.obstacle = parquet.Obstacle(err)
	if err == nil {
		t.forms = findForms(t.own, own)
	}
	return t
}

func (t *traits) dating(f *parquet.File) dating {
	c := calendarOf(f.KeyValues)
	return dating{c, c.split() && t.int96}
}

// footerKey identifies the files that share a decoded footer.
type footerKey struct {
	schema *parquet.Binding
	keys   hints.Digest
	// withoutRange says which spelling keys is. rows is -1 where any number will do.
	withoutRange bool
	rows         int64
}

// footerOf decodes as few footers as it can, and tries the quickest comparison first.
func (n *inspector) footerOf(in *input) *footer {
	file := hints.File{
		Fields: in.binding.Fields, KeyValues: in.data.KeyValues, CreatedBy: in.data.CreatedBy, Rows: in.data.Rows,
	}
	decode := func() *footer {
		f := hints.Read(file)
		return &footer{Footer: f, family: f.Family(), signature: f.Signature(), categoricals: f.Categoricals()}
	}
	exact := footerKey{schema: in.binding, keys: hints.Spelling(file), rows: -1}
	f := n.cachedFooter(exact, func() *footer {
		loose := footerKey{schema: in.binding, keys: hints.SpellingWithoutRange(file), withoutRange: true, rows: -1}
		return n.cachedFooter(loose, decode)
	})
	if !f.DependsOnRows() {
		return f
	}
	exact.rows = file.Rows
	return n.cachedFooter(exact, decode)
}

func (n *inspector) cachedFooter(key footerKey, find func() *footer) *footer {
	return shared(&n.footers, key, func() *footer {
		if n.stored.Add(1)%keptFooters == 0 {
			n.footers.Clear()
		}
		return find()
	})
}

// leftAlone is why a sound input must not be rewritten.
type leftAlone struct{ error }

// describe returns a group of one input, without looking for ancient values. Its error may be a leftAlone.
func (n *inspector) describe(ctx context.Context, in *input) (*mergeGroup, *traits, error) {
	t, err := n.inspect(in)
	if reason := parquet.Obstacle(err); reason != nil {
		return nil, nil, leftAlone{reason}
	}
	if err != nil {
		return nil, nil, err
	}
	if t.obstacle != nil {
		return nil, nil, leftAlone{t.obstacle}
	}
	g := &mergeGroup{
		fields: n.job.Layout.Fields, forms: t.forms, annotateVariants: t.variant,
		dating: t.dating(in.data), datedBy: in.data.KeyValues,
	}
	g.shredding = in.binding.Shredding
	g.key.shredding = t.shredding
	g.kind.schema = in.binding
	if g.key.shredding != "" && g.dating.legacy() {
		return nil, nil, leftAlone{errors.New("it holds a shredded variant, and is in Spark's legacy calendar")}
	}
	var first parquet.RowGroup
	if len(in.data.RowGroups) > 0 {
		first = in.data.RowGroups[0]
	}
	g.codec = first.Codec()
	if n.inFolder() {
		err = n.describeFooter(ctx, g, in, t)
	}
	return g, t, err
}

func (n *inspector) describeFooter(ctx context.Context, g *mergeGroup, in *input, t *traits) (err error) {
	f := n.footerOf(in)
	g.fields = in.binding.Fields
	g.footer = f.Footer
	g.key.family = f.family
	g.kind.footer = f.signature
	if f.NumbersRows() && n.job.Order.Curve != "" {
		return leftAlone{errors.New("its pandas index is stored only as a range, so its rows must keep their order")}
	}
	g.categories, err = readCategories(ctx, in.data, t.own, f.categoricals)
	if err != nil {
		return err
	}
	g.categories.Widen(n.job.Widening)
	if reason := g.categories.Obstacle(); reason != nil {
		return leftAlone{reason}
	}
	if err := checkRepeatedColumns(ctx, in, t.own, n.job.Layout); err != nil {
		return err
	}
	return g.reshape(n.job.Layout, in.File)
}

// mixedIfUnfit turns an error that only a survey can deal with into errMixed.
func (n *inspector) mixedIfUnfit(err error) error {
	if _, alone := errors.AsType[leftAlone](err); alone || n.inFolder() && errors.Is(err, failure.ErrRefused) {
		return errMixed
	}
	return err
}

// admit is the quick check, which takes every input to be like the first. It returns errMixed if one is not.
func (n *inspector) admit(ctx context.Context, g *mergeGroup, in *input) error {
	alone, t, err := n.describe(ctx, in)
	if err != nil {
		return n.mixedIfUnfit(err)
	}
	if alone.key != g.key || n.inFolder() && !g.isLike(alone, t) {
		return errMixed
	}
	if !t.temporal || alone.dating == g.dating && (!t.widensDates || !alone.dating.legacy()) {
		return nil
	}
	found, err := holdsAncientValues(ctx, in.data, t.own)
	if found && err == nil {
		return errMixed
	}
	return err
}

// isLike reports whether a folder's file, which has these traits, could join the group without changing it.
func (g *mergeGroup) isLike(other *mergeGroup, t *traits) bool {
	t.compare.Do(func() { t.likeFirst = reflect.DeepEqual(other.fields, g.fields) && g.forms.covers(other.forms) })
	sameFooter := other.kind.footer == g.kind.footer && !g.footer.NumbersRows()
	return t.likeFirst && sameFooter && g.categories.Covers(other.categories)
}

// examine reads all that decides which group an input can join. Its error may be a leftAlone.
func (n *inspector) examine(ctx context.Context, in *input) (*mergeGroup, error) {
	alone, t, err := n.describe(ctx, in)
	if err != nil {
		return nil, err
	}
	alone.inputs = []table.File{*in.File}
	alone.ancient, err = holdsAncientValues(ctx, in.data, t.own)
	if err != nil {
		return nil, err
	}
	if alone.ancient && t.widensDates && alone.dating.legacy() {
		return nil, leftAlone{errors.New("it has dates in Spark's legacy calendar in what is now a timestamp column")}
	}
	return alone, nil
}
