package record

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/schema"
)

const (
	// pageRows is how many rows some writers put in a page, however large they are.
	pageRows = 1024
	// cursorBytes is what reading a column takes besides its pages.
	cursorBytes = 6 << 10
)

// Parquet reads the rows of a file, in the types that its values mean.
type Parquet struct {
	ParquetOptions
	ctx         context.Context
	file        *parquet.File
	fields      []schema.Field
	conventions conventions
	projection  *parquet.Projection
	root        part
	leaves      []leafReader
	// pageBytes is the size of the leaves' pages.
	pageBytes int64
	// group is the next row group to open.
	group int
	// unread counts the rows of the open row group that are not decoded yet.
	unread int64
	// ready counts the rows that are decoded but not yet returned.
	ready  int64
	row    int64
	tokens []Token
	// converted holds the row's values that are not as they were stored.
	converted []byte
	// err is what is wrong with the row.
	err error
}

// part is a field, with the levels at which it is present and at which its elements repeat.
type part struct {
	name     []byte
	typ      *schema.Type
	def, rep uint8
	children []part
	// first and last bound its leaves.
	first, last int
}

type leafReader struct {
	cursor *parquet.Cursor
	// page has whole rows, of which so many are not yet counted as ready.
	page         *column.Vector
	rows         int64
	pageBytes    int64
	entry, value int
	convert      conversion
}

// Reset starts on another file, which must stay open until Close.
func (r *Parquet) Reset(ctx context.Context, file *parquet.File) error {
	r.ctx = ctx
	r.file = file
	r.group = 0
	r.unread = 0
	r.ready = 0
	r.row = 0
	r.err = nil
	own := conventions{hints.TypeHintsOf(file.KeyValues), rewrite.NewRebaser(file, r.Assumed)}
	// Landing files mostly share a schema, for which a projection hands back the same fields.
	if r.projection != nil && own == r.conventions {
		if binding, err := r.projection.Bind(file); err == nil && len(binding.Fields) > 0 &&
			&binding.Fields[0] == &r.fields[0] {
			return nil
		}
	}
	fields, err := file.Schema()
	if err != nil {
		return err
	}
	if len(fields) == 0 {
		return errors.New("the file has no columns")
	}
	projection := parquet.NewProjection(fields, false)
	binding, err := projection.Bind(file)
	if err != nil {
		return err
	}
	if err := checkLoadable(binding.Shredding.Apply(fields)); err != nil {
		return err
	}
	row := schema.Field{Required: true, Type: schema.Type{Kind: schema.Struct, Fields: fields}}
	types := interpreter{ParquetOptions: r.ParquetOptions, meanings: own.hints.Meanings(fields), rebaser: own.rebaser}
	if err := types.interpret(&row, nil); err != nil {
		return err
	}
	r.conventions = own
	r.projection = projection
	r.fields = binding.Fields
	r.leaves = make([]leafReader, len(projection.Leaves))
	for i := range r.leaves {
		r.leaves[i].convert = types.conversions[i]
	}
	r.root = newPart(&row, parquet.Levels{}, 0)
	return nil
}

// checkLoadable refuses a type that compaction carries but records cannot hold.
func checkLoadable(fields []schema.Field) error {
	if schema.Any(fields, func(f *schema.Field) bool { return f.Kind == schema.Variant && len(f.Fields) > 0 }) {
		return failure.Refusef("%w", parquet.ErrShredded)
	}
	return nil
}

func newPart(field *schema.Field, parent parquet.Levels, first int) part {
	def, inner := parent.Enter(field)
	p := part{name: []byte(field.Name), typ: &field.Type, def: def, rep: inner.Rep, first: first, last: first}
	if !field.Nested() {
		p.last++
		return p
	}
	children := parquet.Children(field)
	for i := range children {
		p.children = append(p.children, newPart(&children[i], inner, p.last))
		p.last = p.children[i].last
	}
	return p
}

// Close releases what was decoded.
func (r *Parquet) Close() {
	for i := range r.leaves {
		if leaf := &r.leaves[i]; leaf.cursor != nil {
			leaf.cursor.Close()
			leaf.cursor = nil
			leaf.page = nil
			leaf.rows = 0
			leaf.pageBytes = 0
		}
	}
	r.pageBytes = 0
}

// Span implements Reader.
func (r *Parquet) Span() (start, end int64) { return r.row - 1, r.row }

// Origin implements Reader.
func (r *Parquet) Origin() (line int64, text []byte) { return r.row, nil }

// Next implements Reader. Damage to the file is a plain error.
func (r *Parquet) Next() ([]Token, error) {
	if r.ready == 0 {
		if err := r.decode(); err != nil {
			return nil, err
		}
	}
	r.ready--
	r.row++
	r.converted = r.converted[:0]
	r.tokens = append(r.tokens[:0], Token{Kind: Object, Type: r.root.typ})
	for i := range r.root.children {
		r.assemble(&r.root.children[i])
	}
	r.tokens[0].End = int32(len(r.tokens))
	if r.err != nil {
		return nil, r.err
	}
	return r.tokens, nil
}

func (r *Parquet) decode() (err error) {
	for ; r.unread == 0; r.group++ {
		r.Close()
		if r.group == len(r.file.RowGroups) {
			return io.EOF
		}
		group := &r.file.RowGroups[r.group]
		r.unread = group.Rows
		// A page's size is known only once it is in memory, so room for the largest likely ones is made first.
		likely := group.RawBytes / max(1, group.Rows/pageRows)
		r.Budget.reserve(2*likely + min(group.Bytes, r.file.Window) + int64(len(r.leaves))*cursorBytes)
		for i := 0; i < len(r.leaves) && r.unread > 0; i++ {
			r.leaves[i].cursor, err = r.projection.Cursor(r.file, r.group, i)
			if err != nil {
				return err
			}
		}
	}
	r.ready = r.unread
	for i := range r.leaves {
		leaf := &r.leaves[i]
		if leaf.rows == 0 {
			if err := r.nextPage(leaf); err != nil {
				return err
			}
		}
		r.ready = min(r.ready, leaf.rows)
	}
	r.unread -= r.ready
	for i := range r.leaves {
		r.leaves[i].rows -= r.ready
	}
	return nil
}

// nextPage leaves values in their page or dictionary, since a large value that many rows share must not be copied.
func (r *Parquet) nextPage(leaf *leafReader) error {
	page, rows, err := leaf.cursor.Next(r.ctx, math.MaxInt32)
	if err != nil {
		return err
	}
	if rows == 0 {
		return Faultf(WholeFile, "a column has fewer rows than the footer counts")
	}
	leaf.page = page
	leaf.rows = int64(rows)
	leaf.entry = 0
	leaf.value = 0
	size := int64(len(page.Values.Data) + len(page.Def) + len(page.Rep) + 4*len(page.Index))
	r.pageBytes += size - leaf.pageBytes
	leaf.pageBytes = size
	return r.Budget.holdPages(r.pageBytes)
}

var tokenKinds = map[schema.Kind]Kind{
	schema.Struct:  Object,
	schema.List:    Array,
	schema.Map:     Map,
	schema.Variant: Variant,
}

func (r *Parquet) assemble(p *part) {
	own := len(r.tokens)
	if own == cap(r.tokens) && r.err == nil {
		r.tokens, r.err = r.Budget.growTokens(r.tokens)
	}
	r.tokens = append(r.tokens, Token{Key: p.name, Type: p.typ, End: int32(own + 1)})
	if p.first == p.last {
		return
	}
	lead := &r.leaves[p.first]
	if lead.entry >= lead.page.Entries {
		r.err = Faultf(WholeFile, "the file's columns disagree about the shape of a row")
		return
	}
	def := r.projection.Leaves[p.first].MaxDef
	if lead.page.Def != nil {
		def = lead.page.Def[lead.entry]
	}
	if def < p.def {
		r.skip(p)
		return
	}
	if p.children == nil {
		r.tokens[own].Kind = Typed
		r.tokens[own].Text = lead.page.Value(lead.value)
		if lead.convert != nil {
			r.convert(&r.tokens[own], lead.convert)
		}
		lead.entry++
		lead.value++
		return
	}
	kind := tokenKinds[p.typ.Kind]
	repeats := kind == Array || kind == Map
	if repeats && def == p.def {
		r.skip(p)
	}
	for more := !repeats || def > p.def; more && r.err == nil; {
		for i := range p.children {
			r.assemble(&p.children[i])
		}
		more = repeats && lead.entry < lead.page.Entries && lead.page.Rep[lead.entry] == p.rep
	}
	r.tokens[own].Kind = kind
	r.tokens[own].End = int32(len(r.tokens))
}

func (r *Parquet) convert(token *Token, convert conversion) {
	all, err := convert(r.converted, token.Text)
	if err != nil {
		r.err = err
		return
	}
	token.Text = all[len(r.converted):]
	r.converted = all
}

// skip passes the one entry that each leaf has for a null or an empty list.
func (r *Parquet) skip(p *part) {
	for i := p.first; i < p.last; i++ {
		r.leaves[i].entry++
	}
}
