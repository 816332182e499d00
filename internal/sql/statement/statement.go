// Package statement parses the maintenance statements of Spark SQL into plain requests.
package statement

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/sql/syntax"
	"github.com/desilt/desilt/internal/table"
)

// Statement is one action on one table.
type Statement struct {
	Table  string
	DryRun bool
	// Action is one of this package's action types, or a table.ExpiryRequest,
	// table.OrphanRequest or table.ManifestRequest.
	Action any
}

// Optimize is OPTIMIZE or rewrite_data_files.
type Optimize struct {
	Where  string
	Policy plan.Policy
	// Unordered ignores the order that the table declares.
	Unordered bool
}

// Vacuum is VACUUM.
type Vacuum struct{ Retain *time.Duration }

// Detail is DESCRIBE DETAIL.
type Detail struct{}

// History is DESCRIBE HISTORY.
type History struct{ Limit int }

// Analyze is ANALYZE TABLE.
type Analyze struct{}

// SetProperties is ALTER TABLE SET TBLPROPERTIES.
type SetProperties map[string]string

const supported = "the statements are OPTIMIZE, VACUUM, DESCRIBE DETAIL, DESCRIBE HISTORY, ANALYZE TABLE, " +
	"ALTER TABLE (SET TBLPROPERTIES, CLUSTER BY, WRITE ORDERED BY, or ADD, DROP or REPLACE PARTITION FIELD) " +
	"and CALL, on delta.`path`, 'path' or a name"

// Parse reads one statement.
func Parse(text string, now time.Time) (Statement, error) {
	s, err := parseScript(text)
	switch {
	case err != nil:
		return Statement{}, failure.Usagef("cannot read the statement: %w; %s", err, supported)
	case s.Optimize != nil:
		return s.Optimize.statement(text)
	case s.Vacuum != nil:
		return s.Vacuum.statement()
	case s.Describe != nil && s.Describe.Detail != nil:
		return Statement{Table: s.Describe.Detail.String(), Action: Detail{}}, nil
	case s.Describe != nil:
		history := History{Limit: math.MaxInt32}
		if s.Describe.Limit != nil {
			history.Limit = min(history.Limit, *s.Describe.Limit)
		}
		return Statement{Table: s.Describe.History.String(), Action: history}, nil
	case s.Analyze != nil:
		return Statement{Table: s.Analyze.String(), Action: Analyze{}}, nil
	case s.Alter != nil && s.Alter.Arrange != nil:
		return Statement{Table: s.Alter.Table.String(), Action: s.Alter.Arrange.action(text)}, nil
	case s.Alter != nil:
		properties := SetProperties{}
		for _, p := range s.Alter.Properties {
			properties[p.Key.asWritten()] = string(p.Value)
		}
		return Statement{Table: s.Alter.Table.String(), Action: properties}, nil
	}
	return s.Call.statement(text, now)
}

// isName is false for 'path' and for delta.`path`.
func (n *tableName) isName() bool {
	if n.Name == nil {
		return false
	}
	parts := n.Name.Path()
	return len(parts) != 2 || !slices.Contains([]string{"delta", "parquet", "iceberg"}, strings.ToLower(parts[0]))
}

// String drops the format from delta.`path`, since the format is detected.
func (n *tableName) String() string {
	switch {
	case n.Name == nil || len(n.Name.Parts) == 1:
		return n.asWritten()
	case n.isName():
		return catalog.JoinName(n.Name.Path())
	}
	return n.Name.Path()[1]
}

func (n *tableName) asWritten() string {
	if n.Name != nil {
		return n.Name.String()
	}
	return string(n.Path)
}

func (o *optimize) statement(text string) (Statement, error) {
	if o.VOrder {
		return Statement{}, failure.Refusef(
			"only Fabric can write V-Order; leave out VORDER, or try desilt compact --sort auto")
	}
	action := Optimize{Policy: plan.Policy{Full: o.Full}}
	if o.Where != nil {
		action.Where = strings.TrimSpace(text[o.Where.Pos.Offset:o.Where.EndPos.Offset])
	}
	if o.ZOrder != nil {
		action.Policy.Order = zOrder(o.ZOrder)
	}
	return Statement{Table: o.Table.String(), Action: action}, nil
}

func (v *vacuum) statement() (Statement, error) {
	var action Vacuum
	if v.Retain != nil {
		retain, err := units.ParseDuration(strings.Join(v.Retain, " "))
		if err != nil {
			return Statement{}, failure.Usagef("RETAIN: %w", err)
		}
		action.Retain = &retain
	}
	return Statement{Table: v.Table.String(), DryRun: v.DryRun, Action: action}, nil
}

var parseOrder = syntax.Parser[ordering]()

type ordering struct {
	ZOrder []*syntax.Name `parser:"'ZORDER' '(' @@ (',' @@)* ')'"`
	Keys   []*sortKey     `parser:"| @@ (',' @@)*"`
}

type sortKey struct {
	Name      syntax.Name `parser:"@@"`
	Direction string      `parser:"@('ASC' | 'DESC')?"`
	Nulls     string      `parser:"('NULLS' @('FIRST' | 'LAST'))?"`
}

// ParseOrder reads "a, b.c DESC NULLS FIRST" or "zorder(a, b)". As in Spark,
// nulls come first in ascending order and last in descending order.
func ParseOrder(text string) (table.Order, error) {
	o, err := parseOrder(text)
	if err != nil {
		return table.Order{}, failure.Usagef(
			"cannot read the order %.200q: %w; write it like: a, b.c DESC NULLS FIRST, `odd name`", text, err)
	}
	if o.ZOrder != nil {
		return zOrder(o.ZOrder), nil
	}
	return linearOrder(o.Keys), nil
}

func linearOrder(keys []*sortKey) table.Order {
	order := table.Order{Curve: table.Linear}
	for _, key := range keys {
		descending := strings.EqualFold(key.Direction, "DESC")
		nullsLast := descending
		if key.Nulls != "" {
			nullsLast = strings.EqualFold(key.Nulls, "LAST")
		}
		sortKey := table.SortKey{Path: key.Name.Path(), Descending: descending, NullsLast: nullsLast}
		order.Keys = append(order.Keys, sortKey)
	}
	return order
}

func zOrder(names []*syntax.Name) table.Order {
	order := table.Order{Curve: table.ZOrder}
	for _, name := range names {
		order.Keys = append(order.Keys, table.SortKey{Path: name.Path()})
	}
	return order
}
