package parquet

import (
	"errors"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
)

// obstacleError is a refusal of one file, whose columns cannot all be carried into another.
type obstacleError struct{ error }

func (e obstacleError) Unwrap() error { return e.error }

func obstaclef(format string, args ...any) error {
	return obstacleError{failure.Refusef(format, args...)}
}

// Obstacle returns why a sound file must be left as it is, if that is what an error of Bind says. Otherwise it is nil.
func Obstacle(err error) error {
	if found, ok := errors.AsType[obstacleError](err); ok {
		return found
	}
	return nil
}

// Audit makes a projection account for every stored field: each is read as a wanted field,
// by every engine alike, or is provably no column of the table. It holds what the table knows.
type Audit struct {
	// Complete means that no stored field may go unread, except those of the row that Dropped names.
	Complete bool
	// LastID is the highest field id that the table has given out, or 0 if that is not known.
	LastID int32
	// Dropped gives, by the id of a struct or by 0 for the row, stored names that are no longer or never were columns.
	Dropped map[int32][]string
	// Shredded means that new files may hold shredded variants.
	Shredded bool
}

// audit checks one nested field, whose wanted children are paired with stored ones.
func (b *binder) audit(field *schema.Field, wanted []schema.Field, parent *node, paired []*node) error {
	if parent.Kind == schema.List || parent.Kind == schema.Map {
		return b.auditParts(field, wanted, paired)
	}
	if b.byID && b.mapped && b.stored.lacksIDs {
		if err := auditAliases(wanted, parent, paired); err != nil {
			return err
		}
	}
	read := map[*node]bool{}
	lacking := map[int32]*schema.Field{}
	var firstLacking *schema.Field
	for i, child := range paired {
		read[child] = true
		if child == nil && ordinaryID(wanted[i].ID) && !neverMatched(&wanted[i]) {
			lacking[wanted[i].ID] = &wanted[i]
			if firstLacking == nil {
				firstLacking = &wanted[i]
			}
		}
	}
	for _, child := range parent.children {
		sameID := lacking[child.ID]
		switch {
		case read[child]:
		case b.projection.Audit.Complete && field.Name == "" && slices.Contains(b.projection.Audit.Dropped[0], child.Name):
		case b.projection.Audit.Complete || field.Kind == schema.Variant:
			return obstaclef("its field %s would have no place in the new file", child.Name)
		case sameID != nil && sameID.Physical != "":
			return obstaclef("its field %s has the id of the column %s but not its physical name, so engines disagree on it",
				child.Name, sameID.Name)
		case firstLacking != nil && !b.dropped(field, child):
			// The file lacks a column, so the field may be that column under another name.
			return obstaclef("its field %s has no id or mapped name that the table knows, but may be a column such as %s",
				child.Name, firstLacking.Name)
		}
	}
	return nil
}

// dropped reports whether the table's metadata proves that an unread field of a struct is no column.
func (b *binder) dropped(parent *schema.Field, stored *node) bool {
	audit := b.projection.Audit
	switch {
	case !b.projection.byID:
		return true // Where names decide, the schema lists every name that counts.
	case stored.ID == 0:
		return slices.Contains(audit.Dropped[parent.ID], stored.Name)
	}
	// Ids are given out in order, so a column with a higher one proves it too, even where LastID is not known.
	isNewer := func(f *schema.Field) bool { return ordinaryID(f.ID) && f.ID > stored.ID }
	return stored.ID <= audit.LastID || !ordinaryID(stored.ID) || schema.Any(b.projection.fields, isNewer)
}

// auditParts checks the ids of elements, keys and values. Some engines go by these, and others by position.
func (b *binder) auditParts(field *schema.Field, wanted []schema.Field, paired []*node) error {
	for i, child := range paired {
		if b.byID && child != nil && wanted[i].ID != 0 && child.ID != wanted[i].ID {
			return obstaclef("the %s of its column %s lacks the field id %d, so engines disagree on it",
				wanted[i].StoredName(), field.Name, wanted[i].ID)
		}
	}
	return nil
}

// auditAliases checks a file that has ids on only some fields. Java's Iceberg
// goes by the ids alone, and PyIceberg by the name mapping alone.
func auditAliases(wanted []schema.Field, parent *node, paired []*node) error {
	index := matcher{mapped: true}.index(wanted)
	for _, child := range parent.children {
		if i, found := index.find(child); found && paired[i] != child {
			return obstaclef("only some of its fields have ids, so engines disagree on whether %s is the column %s",
				child.Name, wanted[i].Name)
		}
	}
	return nil
}
