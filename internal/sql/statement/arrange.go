package statement

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/sql/syntax"
	"github.com/desilt/desilt/internal/table"
)

// Arrange is an ALTER TABLE that changes the clustering, the sort order or one partition field.
type Arrange struct {
	ClusterBy *table.Order
	// Drop and Add are partition fields, as in "month(ts)". Either may be empty.
	Drop, Add string
}

type arrange struct {
	Unordered bool            `parser:"@('CLUSTER' 'BY' 'NONE' | 'WRITE' 'UNORDERED')"`
	Cluster   []*sortKey      `parser:"| 'CLUSTER' 'BY' '(' @@ (',' @@)* ')'"`
	Ordered   []*sortKey      `parser:"| 'WRITE' 'ORDERED' 'BY' ('(' @@ (',' @@)* ')' | @@ (',' @@)*)"`
	Add       *partitionField `parser:"| 'ADD' 'PARTITION' 'FIELD' @@"`
	Drop      *partitionField `parser:"| 'DROP' 'PARTITION' 'FIELD' @@"`
	Replace   *partitionField `parser:"| 'REPLACE' 'PARTITION' 'FIELD' @@"`
	With      *partitionField `parser:"  'WITH' @@"`
}

type partitionField struct {
	Pos, EndPos lexer.Position
	Name        syntax.Name  `parser:"@@"`
	Source      *syntax.Name `parser:"('(' (Number ',')? @@ ')')?"`
}

func (f *partitionField) asWritten(text string) string {
	if f == nil {
		return ""
	}
	return strings.TrimSpace(text[f.Pos.Offset:f.EndPos.Offset])
}

func (a *arrange) action(text string) Arrange {
	if keys := slices.Concat(a.Cluster, a.Ordered); keys != nil {
		return Arrange{ClusterBy: new(linearOrder(keys))}
	}
	if a.Unordered {
		return Arrange{ClusterBy: &table.Order{}}
	}
	return Arrange{
		Drop: a.Drop.asWritten(text) + a.Replace.asWritten(text),
		Add:  a.Add.asWritten(text) + a.With.asWritten(text),
	}
}

// Arrangement returns what the statement makes of a table's arrangement.
func (a Arrange) Arrangement(info *table.Info) (table.Arrangement, error) {
	if a.ClusterBy != nil {
		return table.Arrangement{ClusterBy: a.ClusterBy}, nil
	}
	terms := info.Partitioning()
	if a.Drop != "" {
		dropped := table.ParsePartitionTerm(a.Drop, info.Schema).String()
		// A field can also be dropped by its own name, such as ts_day.
		for _, column := range info.PartitionColumns {
			if strings.EqualFold(column.Name, dropped) {
				dropped = column.Term().String()
			}
		}
		at := slices.IndexFunc(terms, func(term string) bool { return strings.EqualFold(term, dropped) })
		if at < 0 {
			return table.Arrangement{}, failure.Usagef("%s is partitioned by [%s], not by %s",
				info.Location, strings.Join(terms, ", "), a.Drop)
		}
		terms = slices.Delete(terms, at, at+1)
	}
	if a.Add != "" {
		terms = append(terms, a.Add)
	}
	return table.Arrangement{PartitionBy: terms}, nil
}
