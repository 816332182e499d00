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

var operators = map[string]relation{
	"=": equal, "==": equal, "!=": less | greater, "<>": less | greater, "<=>": equal | bothNull,
	"<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

func (r relation) mirror() relation { return r&^(less|greater) | r&less<<2 | r&greater>>2 }

func (r relation) truth(accepted relation) truth {
	var result truth
	if accepted&bothNull == 0 && r&nulls != 0 {
		result, r = unknown, r&ordered
	}
	if r&accepted != 0 {
		result |= yes
	}
	if r&^accepted != 0 {
		result |= no
	}
	return result
}

func comparison(left operand, operator string, right operand) (condition, error) {
	accepted := operators[operator]
	if left.constant {
		left, right, accepted = right, left, accepted.mirror()
	}
	if left.constant && left.kind == text && right.kind == text {
		return nil, fmt.Errorf("%s and %s are both strings; write a column's name bare or in `backticks`",
			right.name, left.name)
	}
	if left.hidden != nil {
		relate, err := left.hidden.relate(right)
		return func(p *table.Partition) truth { return relate(p).truth(accepted) }, err
	}
	var err error
	if left.kind == text || left.kind == null {
		left, right = right, left
		accepted = accepted.mirror()
	}
	if left.kind != null {
		right, err = right.as(left.kind)
	}
	if err != nil {
		return nil, fmt.Errorf("comparing with %s: %w", left.name, err)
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
		return sign(x.Compare(b.(time.Time)))
	}
	x, exactA := a.(*big.Rat)
	y, exactB := b.(*big.Rat)
	switch {
	case exactA && exactB:
		return sign(x.Cmp(y))
	case exactA:
		a, _ = x.Float64()
	case exactB:
		b, _ = y.Float64()
	}
	return sign(schema.Compare(a, b))
}

func sign(order int) relation { return less << (order + 1) }

var likeToken = regexp.MustCompile(`(?s)\\?.`)

func like(left operand, pattern *sum) (condition, error) {
	if left.kind != text || pattern.First.String == nil || pattern.Rest != nil {
		return nil, errors.New("LIKE needs a string column and a quoted pattern")
	}
	matcher, err := regexp.Compile(
		"(?s)^" + likeToken.ReplaceAllStringFunc(string(*pattern.First.String), func(token string) string {
			switch token {
			case "%":
				return ".*"
			case "_":
				return "."
			}
			return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}) + "$",
	)
	if err != nil {
		return nil, err
	}
	matches, err := derive(boolean, "LIKE", func(v []any) any { return matcher.MatchString(v[0].(string)) }, left)
	if err != nil {
		return nil, err
	}
	return comparison(matches, "=", constant(boolean, "TRUE", true))
}
