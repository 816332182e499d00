package statement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/sql/syntax"
)

// Step is one statement of a script.
type Step struct {
	syntax.Piece
	// Statement has no Action for USE and SET, which touch no table.
	Statement
	// Note says so if the statement has no effect.
	Note string
}

var (
	startsWithSet = lazyregexp.New(`^(?i:SET)\b`)
	startsWithUse = lazyregexp.New(`^(?i:USE)\b`)
	parseUse      = syntax.Parser[use]()
	// These two forms of SET decide which tables the later names stand for.
	setsCatalog        = lazyregexp.New(`^(?i:SET\s+CATALOG)\s+[^=\s]`)
	setsDefaultCatalog = lazyregexp.New(`^(?i:SET\W+spark\.sql\.defaultCatalog)\W*=`)
	// setsTimeZone captures the zone, which decides the rows that a filter on dates selects.
	setsTimeZone = lazyregexp.New(
		`^(?is:SET\s+TIME\s+ZONE\b|SET\W+(?:spark\.sql\.session\.)?timeZone\W*?=)((?s).*)`)
	namesUTC = lazyregexp.New(
		`^(?i:\W*(?:(?:Etc/)?(?:UTC|GMT)(?:[+-]?[0:]+)?|Z|[+-][0:]+|INTERVAL\W+0[0:]*\W+[a-z ]+)\W*)$`)
)

// leavesUTC reports whether a statement sets a time zone other than UTC.
func leavesUTC(text string) bool {
	match := setsTimeZone.FindStringSubmatch(text)
	return match != nil && !namesUTC.MatchString(match[1])
}

type use struct {
	Kind string      `parser:"'USE' @('CATALOG' | 'SCHEMA' | 'DATABASE' | 'NAMESPACE')?"`
	Name syntax.Name `parser:"@@"`
}

// ParseScript reads every statement, so that a mistake in any keeps all from running. It returns at least one.
// IsCatalog tells USE with a catalog's name from USE with a schema's.
func ParseScript(text string, now time.Time, isCatalog func(name string) bool) ([]Step, error) {
	pieces, err := syntax.Split(text)
	if err != nil {
		return nil, failure.Usagef("cannot read the statement: %w", err)
	}
	if len(pieces) == 0 {
		return nil, failure.Usagef("there is no statement; %s", supported)
	}
	current := &scope{isCatalog: isCatalog}
	steps := make([]Step, len(pieces))
	for i, piece := range pieces {
		steps[i], err = current.read(piece, now)
		if err != nil && len(pieces) > 1 {
			return nil, fmt.Errorf("line %d: %w", piece.Line, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// scope is what USE has chosen so far.
type scope struct {
	isCatalog func(string) bool
	// Each is empty until it is chosen.
	catalog, namespace []string
}

func (s *scope) read(piece syntax.Piece, now time.Time) (Step, error) {
	step := Step{Piece: piece}
	switch {
	case setsCatalog.MatchString(piece.Text):
		return step, s.use("USE" + piece.Text[len("SET"):])
	case setsDefaultCatalog.MatchString(piece.Text):
		return step, failure.Usagef("spark.sql.defaultCatalog cannot be set here; write USE CATALOG name instead")
	case startsWithSet.MatchString(piece.Text) && piece.Unclosed:
		return step, failure.Usagef("a quote or a comment in SET is never closed, and would hide the rest of " +
			"the script; put the value in backticks")
	case leavesUTC(piece.Text):
		return step, failure.Usagef("the time zone can only be UTC: Desilt reads dates and times in UTC, so a filter " +
			"would select other rows than in that zone; remove the SET, and write the filters' times in UTC")
	case startsWithSet.MatchString(piece.Text):
		// A setting's value may be a secret, and results are logged.
		step.Text, _, _ = strings.Cut(piece.Text, "=")
		step.Text = strings.TrimSpace(step.Text)
		step.Note = "ignored, because Desilt has no Spark settings"
		return step, nil
	case startsWithUse.MatchString(piece.Text):
		return step, s.use(piece.Text)
	}
	var err error
	step.Statement, err = Parse(piece.Text, now)
	if err != nil || len(s.catalog)+len(s.namespace) == 0 {
		return step, err
	}
	tree, err := parseScript(piece.Text)
	if err == nil && tree.usesScope() {
		step.Table = s.qualify(step.Table)
	}
	return step, err
}

func (s *scope) use(text string) error {
	chosen, err := parseUse(text)
	if err != nil {
		return failure.Usagef("cannot read USE: %w; name a catalog, a schema or both", err)
	}
	parts := chosen.Name.Path()
	kind := strings.ToUpper(chosen.Kind)
	startsWithCatalog := kind == "CATALOG" || len(parts) > 1 || kind == "" && s.isCatalog(parts[0])
	if startsWithCatalog {
		s.catalog = parts[:1]
		parts = parts[1:]
	}
	s.namespace = parts
	return nil
}

// qualify completes a name of one or two parts.
func (s *scope) qualify(name string) string {
	parts := catalog.SplitName(name)
	switch {
	case len(parts) == 1 && len(s.namespace) == 0:
		return catalog.JoinName(slices.Concat(s.catalog, []string{"default"}, parts))
	case len(parts) == 1:
		return catalog.JoinName(slices.Concat(s.catalog, s.namespace, parts))
	case len(parts) == 2:
		return catalog.JoinName(slices.Concat(s.catalog, parts))
	}
	return name
}

// usesScope is false if the table is given by its path, or is in the catalog of the procedure.
func (s *script) usesScope() bool {
	var name *tableName
	switch {
	case s.Call != nil:
		return len(s.Call.Procedure.Parts) == 2
	case s.Optimize != nil:
		name = &s.Optimize.Table
	case s.Vacuum != nil:
		name = &s.Vacuum.Table
	case s.Alter != nil:
		name = &s.Alter.Table
	case s.Describe != nil:
		name = cmp.Or(s.Describe.Detail, s.Describe.History)
	default:
		name = s.Analyze
	}
	return name.isName()
}
