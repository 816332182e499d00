package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
)

// ErrBehind is the answer of an atomic Repartition whose rewrites do not cover exactly the table's files.
// Nothing was committed, and the new files are still good.
var ErrBehind = errors.New("other writers have changed the table's files")

// Arrangement is how a table is to be partitioned and clustered. The zero value asks for what the table declares.
type Arrangement struct {
	// PartitionBy lists columns and transforms such as month(ts). Nil keeps the partitioning, and empty removes it.
	PartitionBy []string
	// ClusterBy, if set, is the order to declare. Its keys are spelled as in the schema. Without keys it declares none.
	ClusterBy *Order
	// OverwritesChecked is the user's word that no job overwrites by partition, whatever the history shows.
	OverwritesChecked bool
}

// Stated reports whether the arrangement asks for anything but what the table declares.
func (a Arrangement) Stated() bool { return a.PartitionBy != nil || a.ClusterBy != nil }

// Destination is a table as the writer of new files sees it.
type Destination interface {
	// Info has the location, schema and partitioning that the commit will leave.
	Info() *Info
	// Layout says what the new files hold. Its Fields have the same Names as Info().Schema.
	Layout() *Layout
	// Partition returns the partition with these values of Info().PartitionColumns.
	// The values are partition values: the caller has already run each column's Apply.
	Partition(values []schema.Value) (*Partition, error)
}

// Repartition is a table on its way to another arrangement. Its snapshots have the new Info and Layout, and
// the old files, whose partition values are among their Constants. Its Replace needs Rewrite.Into.
type Repartition interface {
	Table
	Destination
	// RowLayout reads all columns of the old files' rows, with those that the new files leave to their partition.
	RowLayout() *Layout
	// Misplaced reports whether the files of an existing partition have to move.
	Misplaced(*Partition) bool
	// CheckPartitions refuses if readers would not get the values back from these, all the new partitions.
	CheckPartitions([]*Partition) error
	// Obstacle, if not empty, is why misplaced files stay where they are. Nobody has then asked to move them.
	Obstacle() string
	// Atomic means that one Replace must take all the table's files, and records the arrangement too.
	// Otherwise Record comes first, and files may move in any number of commits.
	Atomic() bool
	// Record commits the arrangement alone, unless it is in force.
	Record(ctx context.Context, run Run) (Outcome, error)
	// Effects says what the change means for those who read and write the table. The history is newest first.
	Effects(history []Commit) []string
}

// PartitionTerm is one entry of a partitioning as users write it.
type PartitionTerm struct {
	Column string
	// Transform and Argument are as in PartitionColumn.
	Transform string
	Argument  int
}

var transformCall = lazyregexp.New(`^(\w+?)[sS]?\s*\(\s*(?:(\d+)\s*,)?\s*(.*?)\s*\)$`)

// ParsePartitionTerm reads "region", "day(ts)" or "bucket(16, id)". It checks neither the column nor the transform.
func ParsePartitionTerm(text string, columns []schema.Field) PartitionTerm {
	text = strings.TrimSpace(text)
	call := transformCall.FindStringSubmatch(text)
	if call == nil || schema.Index(columns, text) >= 0 {
		return PartitionTerm{Column: identifier.Unquote(text), Transform: "identity"}
	}
	argument, _ := strconv.Atoi(call[2])
	return PartitionTerm{Column: identifier.Unquote(call[3]), Transform: strings.ToLower(call[1]), Argument: argument}
}

// String is the inverse of ParsePartitionTerm.
func (t PartitionTerm) String() string {
	switch {
	case t.Transform == "identity":
		return t.Column
	case t.Argument > 0:
		return fmt.Sprintf("%s(%d, %s)", t.Transform, t.Argument, t.Column)
	}
	return fmt.Sprintf("%s(%s)", t.Transform, t.Column)
}

// Term returns the column as users write it.
func (c *PartitionColumn) Term() PartitionTerm {
	return PartitionTerm{Column: strings.Join(c.Source, "."), Transform: c.Transform, Argument: c.Argument}
}

// Partitioning spells the table's partitioning as Arrangement.PartitionBy takes it. It is never nil.
// A generated column that stands for a transform is spelled as that transform.
func (i *Info) Partitioning() []string {
	terms := []string{}
	for _, column := range i.PartitionColumns {
		at := slices.IndexFunc(i.Generated, func(g PartitionColumn) bool { return g.Name == column.Name })
		if at >= 0 && i.Generated[at].Transform != "" {
			column = i.Generated[at]
		}
		if column.Transform != "void" {
			terms = append(terms, column.Term().String())
		}
	}
	return terms
}

// PartitionedBy reports whether the terms spell the table's partitioning, in any of the ways that users may.
func (i *Info) PartitionedBy(terms []string) bool {
	columns := slices.DeleteFunc(slices.Clone(i.PartitionColumns), func(c PartitionColumn) bool {
		return c.Transform == "void"
	})
	if len(columns) != len(terms) {
		return false
	}
	for at, actual := range i.Partitioning() {
		column := &columns[at]
		spellings := []string{actual, column.Term().String()}
		if column.Kind == schema.Date && column.Transform == "identity" {
			spellings = append(spellings, "day("+column.Name+")")
		}
		wanted := ParsePartitionTerm(terms[at], i.Schema).String()
		if !slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(spelling, wanted) }) {
			return false
		}
	}
	return true
}
