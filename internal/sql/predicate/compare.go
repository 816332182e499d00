package predicate

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// relation is the set of ways in which the left side may compare with the right.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	oneNull
	bothNull

	ordered = less | equal | greater
	nulls   = oneNull | bothNull
)

// operators gives the relations for which each operator is true.
var operators = map[string]relation{
	"=": equal, "==": equal, "!=": less | greater, "<>": less | greater, "<=>": equal | bothNull,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// swapped is the relation of the right side to the left.
func (r relation) swapped() relation {
	result := r &^ (less | greater)
	if r&less != 0 {
		result |= greater
	}
	if r&greater != 0 {
		result |= less
	}
	return result
}

// truth returns the values that an operator may give, if it is true for the accepted relations.
func (r relation) truth(accepted relation) truth {
	var result truth
	nullSafe := accepted&bothNull != 0
	if !nullSafe && r&nulls != 0 {
		result = unknown
		r &= ordered
	}
	if r&accepted != 0 {
		result |= yes
	}
	if r&^accepted != 0 {
		result |= no
	}
	return result
}

// comparison compiles "left operator right".
func comparison(left operand, operator string, right operand) (condition, error) {
	accepted := operators[operator]
	if left.constant {
		left, right = right, left
		accepted = accepted.swapped()
	}
	if left.constant && left.kind == text && right.kind == text {
		return nil, fmt.Errorf("%s and %s are both strings; write a column's name bare or in `backticks`",
			right.name, left.name)
	}
	if left.hidden != nil {
		relate, err := left.hidden.relate(right)
		return func(p *table.Partition) truth { return relate(p).truth(accepted) }, err
	}
	// A string or a null takes the type of the other side, so it goes to the right.
	if left.kind == text || left.kind == null {
		left, right = right, left
		accepted = accepted.swapped()
	}
	if left.kind != null {
		converted, err := right.as(left.kind)
		if err != nil {
			return nil, fmt.Errorf("comparing with %s: %w", left.name, err)
		}
		right = converted
	}
	if left.kind == interval || left.hidden != nil || right.hidden != nil {
		return nil, fmt.Errorf("%s cannot be compared with %s", left.name, right.name)
	}
	return func(p *table.Partition) truth { return compare(left.value(p), right.value(p)).truth(accepted) }, nil
}

func compare(a, b any) relation {
	switch {
	case a == absent{} || b == absent{}:
		return ordered | nulls
	case a == nil && b == nil:
		return bothNull
	case a == nil || b == nil:
		return oneNull
	}
	if x, ok := a.(time.Time); ok {
		return relationOf(x.Compare(b.(time.Time)))
	}
	x, exactA := a.(*big.Rat)
	y, exactB := b.(*big.Rat)
	switch {
	case exactA && exactB:
		return relationOf(x.Cmp(y))
	case exactA:
		a, _ = x.Float64()
	case exactB:
		b, _ = y.Float64()
	}
	return relationOf(schema.Compare(a, b))
}

// relationOf takes the result of a three-way comparison.
func relationOf(order int) relation {
	switch {
	case order < 0:
		return less
	case order > 0:
		return greater
	}
	return equal
}

// likeToken matches one character of a LIKE pattern, with the backslash that may escape it.
var likeToken = regexp.MustCompile(`(?s)\\?.`)

func likeRegexp(pattern string) (*regexp.Regexp, error) {
	translated := likeToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch token {
		case "%":
			return ".*"
		case "_":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	})
	return regexp.Compile("(?s)^" + translated + "$")
}

func like(left operand, pattern *sum) (condition, error) {
	if left.kind != text || pattern.First.String == nil || pattern.Rest != nil {
		return nil, errors.New("LIKE needs a string column and a quoted pattern")
	}
	matcher, err := likeRegexp(string(*pattern.First.String))
	if err != nil {
		return nil, err
	}
	matches, err := derive(boolean, "LIKE", func(v []any) any { return matcher.MatchString(v[0].(string)) }, left)
	if err != nil {
		return nil, err
	}
	return comparison(matches, "=", constant(boolean, "TRUE", true))
}
