// Package filters finds, in queries of any SQL dialect, the conditions by which a reader can skip files.
// It passes over whatever it does not understand, as a reader that cannot use a condition does.
package filters

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/sql/syntax"
)

// Read is one reading of one table by a query.
type Read struct {
	// Table is a dotted name or a location.
	Table string
	// Conditions all hold for the rows that are wanted. With none, the whole table is read.
	Conditions []Condition
}

// Condition says that a column lies in one of some ranges.
type Condition struct {
	Column []string
	Ranges []Range
}

// Range includes its ends, which are values as SQL spells them, without quotes. A nil end is open.
type Range struct {
	Low, High *string
	// Parameter stands for one value that the text does not give.
	Parameter bool
}

var (
	setOperators = []string{";", "UNION", "INTERSECT", "EXCEPT", "MINUS"}
	afterWhere   = []string{"GROUP", "ORDER", "HAVING", "LIMIT", "QUALIFY", "WINDOW", "SORT", "CLUSTER", "DISTRIBUTE"}
	// pathFormats may stand before a location, as in delta.`/lake/sales`.
	pathFormats = []string{"delta", "parquet", "iceberg"}
)

// Find returns the reads in a text of statements. Now is the time that they are taken to run at.
func Find(text string, now time.Time) ([]Read, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	f := finder{now: now}
	f.search(tree)
	return f.reads, nil
}

// Where returns the conditions in a filter whose parts are joined by AND or by commas.
func Where(text string, now time.Time) ([]Condition, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	f := finder{now: now}
	return f.conditions(tree.before(";")), nil
}

func parse(text string) (items, error) {
	tokens, err := syntax.Tokens(text)
	if err != nil {
		return nil, err
	}
	return nest(tokens)
}

type finder struct {
	now   time.Time
	reads []Read
}

func (f *finder) search(tree items) {
	for _, query := range tree.split(setOperators...) {
		f.query(query)
		for _, i := range query {
			f.search(i.inside)
		}
	}
}

// query finds the reads of one SELECT, UPDATE or DELETE, without those of its subqueries.
func (f *finder) query(query items) {
	from := query.index("FROM", "UPDATE")
	if from < 0 || query.index("SELECT", "UPDATE", "DELETE") < 0 {
		return
	}
	clauses := query[from+1:].before(afterWhere...)
	var conditions []Condition
	if where := clauses.index("WHERE"); where >= 0 {
		conditions = f.conditions(clauses[where+1:])
	}
	for _, source := range clauses.before("WHERE", "SET").split(",", "JOIN") {
		table, alias := tableOf(source)
		if table == "" {
			continue
		}
		read := Read{Table: table}
		for _, condition := range conditions {
			// A column of another table keeps its qualifier, and so matches none of this one.
			if len(condition.Column) > 1 && strings.EqualFold(condition.Column[0], alias) {
				condition.Column = condition.Column[1:]
			}
			read.Conditions = append(read.Conditions, condition)
		}
		f.reads = append(f.reads, read)
	}
}

// tableOf reads one source of a FROM clause. The table is empty for a subquery.
func tableOf(source items) (table, alias string) {
	path, rest := source.name()
	switch {
	case len(source) > 0 && source[0].Kind == "String" && path == nil:
		table = source[0].Text()
		rest = source[1:]
	case path == nil:
		return "", ""
	case len(rest) > 0 && len(rest[0].inside) > 0 && rest[0].inside[0].Kind == "String":
		// A function such as delta_scan('/lake/sales').
		table = rest[0].inside[0].Text()
		rest = rest[1:]
	case len(path) == 2 && slices.Contains(pathFormats, strings.ToLower(path[0])) && strings.Contains(path[1], "/"):
		table = path[1]
	default:
		table = strings.Join(path, ".")
		alias = path[len(path)-1]
	}
	if len(rest) > 0 && rest[0].is("AS") {
		rest = rest[1:]
	}
	named, _ := rest.before("ON", "USING", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "LATERAL").name()
	return table, cmp.Or(strings.Join(named, "."), alias)
}
