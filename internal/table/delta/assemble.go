package delta

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

const batchRows = 2048

// readRows loads a row group's columns of one top-level field, and visits each batch in which it is ever present.
func readRows(
	ctx context.Context, file *parquet.File, group int, field schema.Field, visit func(n *node, rows int) error,
) error {
	fields := []schema.Field{field}
	n := newTree(fields).children[0]
	projection := parquet.NewProjection(fields, false)
	cursors := make([]*parquet.Cursor, len(n.leaves))
	for i := range cursors {
		cursor, err := projection.Cursor(file, group, i)
		if err != nil {
			return err
		}
		defer cursor.Close()
		cursors[i] = cursor
	}
	for left := file.RowGroups[group].Rows; left > 0 && ctx.Err() == nil; left -= batchRows {
		rows := int(min(left, batchRows))
		n.reset()
		for i, cursor := range cursors {
			if err := cursor.Read(ctx, rows, &n.leaves[i].Buffer); err != nil {
				return err
			}
		}
		if column.Count(n.leaves[0].Def, 0) == rows {
			continue
		}
		if err := visit(n, rows); err != nil {
			return err
		}
		if slices.ContainsFunc(n.leaves, func(l *leaf) bool { return l.entry != l.Entries }) {
			return corrupt(file.Path, errors.New("its columns disagree on the shape of a row"))
		}
	}
	return ctx.Err()
}

// occurs reports whether the first column of a field has a value in a row group.
// That is far cheaper than reading all its columns.
func occurs(ctx context.Context, file *parquet.File, group int, field schema.Field) (bool, error) {
	cursor, err := parquet.NewProjection([]schema.Field{field}, false).Cursor(file, group, 0)
	if err != nil {
		return false, err
	}
	defer cursor.Close()
	for {
		v, rows, err := cursor.Next(ctx, 1<<20)
		if err != nil || rows == 0 || v.Present() > 0 {
			return rows > 0, err
		}
	}
}

// level returns the definition level of the next entry.
func (l *leaf) level() uint8 {
	if l.entry >= l.Entries {
		return 0
	}
	return l.Def[l.entry]
}

// next consumes an entry, and returns its value if it has one.
func (l *leaf) next() (value []byte, present bool) {
	present = l.level() == l.MaxDef
	l.entry++
	if present {
		value = l.Values.At(l.value)
		l.value++
	}
	return value, present
}

// repeats reports whether the next entry goes on with a list or map at the given level or below.
func (l *leaf) repeats(rep uint8) bool {
	return l.MaxRep > 0 && l.entry < l.Entries && l.Rep[l.entry] >= rep
}

// The methods below accept a nil node, which stands for a column that is not read and so is always null.

func (n *node) present() bool { return n != nil && n.leaves[0].level() >= n.def }

// skip consumes a value that is in no list or map.
func (n *node) skip() {
	if n == nil {
		return
	}
	for _, l := range n.leaves {
		l.next()
		for l.repeats(1) {
			l.next()
		}
	}
}

func (n *node) text() []byte {
	if n == nil {
		return nil
	}
	value, _ := n.leaves[0].next()
	return value
}

// long consumes a 64-bit integer, and returns fallback for null.
func (n *node) long(fallback int64) int64 {
	if value := n.text(); value != nil {
		return int64(binary.LittleEndian.Uint64(value))
	}
	return fallback
}

func (n *node) optionalLong() *int64 {
	if !n.present() {
		n.skip()
		return nil
	}
	return new(n.long(0))
}

// appendJSON consumes a value and spells it as a commit would. Structs leave out their nulls.
func (n *node) appendJSON(dst []byte) []byte {
	switch {
	case n == nil:
		return append(dst, "null"...)
	case !n.present():
		n.skipEntry()
		return append(dst, "null"...)
	case n.Kind == schema.Struct:
		return n.appendStruct(dst)
	case n.Kind == schema.List:
		return append(n.appendItems(append(dst, '[')), ']')
	case n.Kind == schema.Map:
		return append(n.appendItems(append(dst, '{')), '}')
	case n.Kind == schema.String:
		return appendQuoted(dst, n.text())
	}
	value, _ := n.Decode(n.text())
	if spelled := spellBound(&n.Type, value); spelled != nil {
		return append(dst, spelled...)
	}
	return append(dst, "null"...)
}

func (n *node) skipEntry() {
	for _, l := range n.leaves {
		l.next()
	}
}

func (n *node) appendStruct(dst []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for _, child := range n.children {
		before := len(dst)
		if before > start {
			dst = append(dst, ',')
		}
		dst = child.appendJSON(append(appendQuoted(dst, child.Name), ':'))
		if string(dst[len(dst)-len("null"):]) == "null" {
			dst = dst[:before]
		}
	}
	return append(dst, '}')
}

func (n *node) appendItems(dst []byte) []byte {
	first := n.leaves[0]
	if first.level() == n.def {
		n.skipEntry()
		return dst
	}
	for {
		dst = n.children[0].appendJSON(dst)
		if n.Kind == schema.Map {
			dst = n.children[1].appendJSON(append(dst, ':'))
		}
		if !first.repeats(n.rep) {
			return dst
		}
		dst = append(dst, ',')
	}
}

// within keeps the wanted fields that a file has.
func within(wanted, stored []schema.Field) (kept []schema.Field) {
	for _, field := range wanted {
		i := schema.Index(stored, field.Name)
		if i < 0 || stored[i].Kind == schema.Null {
			continue
		}
		if field.Kind == schema.Struct {
			field.Fields = within(field.Fields, stored[i].Fields)
			if field.Fields == nil {
				continue
			}
		}
		kept = append(kept, field)
	}
	return kept
}
