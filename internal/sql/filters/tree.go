package filters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/sql/syntax"
)

// item is a token, or what stands between a pair of parentheses.
type item struct {
	syntax.Token
	inside  items
	isGroup bool
}

type items []item

// nest groups tokens by their parentheses. A semicolon closes those that a broken statement left open.
func nest(tokens []syntax.Token) (items, error) {
	open := []items{nil}
	closeGroup := func() {
		last := len(open) - 1
		open[last-1] = append(open[last-1], item{inside: open[last], isGroup: true})
		open = open[:last]
	}
	for _, token := range append(tokens, syntax.Token{Kind: "Symbol", Source: ";"}) {
		switch {
		case token.Source == "(" && len(open) > syntax.MaxDepth:
			return nil, fmt.Errorf("it nests deeper than the limit of %d parentheses", syntax.MaxDepth)
		case token.Source == "(":
			open = append(open, nil)
		case token.Source == ")" && len(open) > 1:
			closeGroup()
		default:
			for token.Source == ";" && len(open) > 1 {
				closeGroup()
			}
			open[len(open)-1] = append(open[len(open)-1], item{Token: token})
		}
	}
	return open[0], nil
}

// is reports whether the item is one of these keywords or symbols.
func (i item) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(i.Source, word) })
}

func (s items) index(words ...string) int {
	return slices.IndexFunc(s, func(i item) bool { return i.is(words...) })
}

// before returns the items up to the first of the words.
func (s items) before(words ...string) items {
	if end := s.index(words...); end >= 0 {
		return s[:end]
	}
	return s
}

// split cuts at each of the words, but not at the AND of a BETWEEN, nor within a CASE.
func (s items) split(words ...string) []items {
	var parts []items
	start := 0
	cases := 0
	inBetween := false
	for at, i := range s {
		switch {
		case i.is("CASE"):
			cases++
		case i.is("END") && cases > 0:
			cases--
		case i.is("BETWEEN"):
			inBetween = true
		case i.is("AND") && inBetween:
			inBetween = false
		case i.is(words...) && (cases == 0 || i.is(";")):
			parts = append(parts, s[start:at])
			start = at + 1
			cases = 0
		}
	}
	return append(parts, s[start:])
}

// name reads a dotted name from the start, and returns the rest. Other dialects quote names as Spark does strings.
func (s items) name() ([]string, items) {
	var path []string
	for len(s) > 0 && (s[0].Kind == "Word" || s[0].Kind == "Quoted" || strings.HasPrefix(s[0].Source, `"`)) {
		path = append(path, s[0].Text())
		if len(s) < 2 || !s[1].is(".") {
			return path, s[1:]
		}
		s = s[2:]
	}
	return nil, s
}

// String spells the items as SQL again.
func (s items) String() string {
	parts := make([]string, len(s))
	for at, i := range s {
		parts[at] = i.Source
		if i.isGroup {
			parts[at] = "(" + i.inside.String() + ")"
		}
	}
	return strings.Join(parts, " ")
}
