package predicate

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// compiler turns a parsed condition into functions of a partition.
type compiler struct {
	columns []table.PartitionColumn
	fields  []schema.Field
	now     time.Time
}

func (c *compiler) sum(n *sum) (operand, error) {
	total, err := c.term(n.First)
	if err != nil {
		return operand{}, err
	}
	for _, addend := range n.Rest {
		next, err := c.term(addend.Term)
		if err != nil {
			return operand{}, err
		}
		total, err = add(total, next, addend.Minus)
		if err != nil {
			return operand{}, err
		}
	}
	return total, nil
}

func (c *compiler) term(n *term) (operand, error) {
	o, err := c.atom(n)
	if err != nil || n.As == "" {
		return o, err
	}
	return castTo(n.As, o)
}

func (c *compiler) atom(n *term) (operand, error) {
	switch {
	case n.Group != nil:
		inner := n.Group.Any[0].All[0]
		if len(n.Group.Any) > 1 || len(n.Group.Any[0].All) > 1 || inner.Nots != nil || !inner.bare() {
			return operand{}, errors.New("a condition stands where a value is expected")
		}
		return c.sum(inner.Left)
	case n.Number != "":
		return constant(text, n.Number, n.Number).as(number)
	case n.String != nil:
		return stringConstant(string(*n.String)), nil
	case n.Keyword != "":
		return c.keyword(strings.ToUpper(n.Keyword)), nil
	case n.Interval != nil:
		return intervalOf(string(n.Interval.Count) + " " + n.Interval.Unit)
	case n.Typed != nil:
		return castTo(n.Typed.Type, stringConstant(string(n.Typed.Text)))
	case n.Cast != nil:
		o, err := c.sum(n.Cast.Value)
		if err != nil {
			return o, err
		}
		return castTo(n.Cast.Type, o)
	case n.Call != nil:
		return c.call(n.Call)
	}
	return c.column(n.Column.Path())
}

func (c *compiler) keyword(word string) operand {
	switch word {
	case "NULL":
		return constant(null, word, nil)
	case "CURRENT_DATE":
		return constant(moment, word, midnight(c.now))
	case "CURRENT_TIMESTAMP":
		return constant(moment, word, c.now)
	}
	return constant(boolean, word, word == "TRUE")
}

func stringConstant(value string) operand { return constant(text, "'"+value+"'", value) }

// monthsIn has the units of an interval whose length in days varies.
var monthsIn = map[string]int{"month": 1, "year": 12}

func intervalOf(spelled string) (operand, error) {
	name := "INTERVAL " + strings.TrimSpace(spelled)
	count, unit, _ := strings.Cut(strings.ToLower(strings.TrimSpace(spelled)), " ")
	if months := monthsIn[strings.TrimSuffix(unit, "s")]; months > 0 {
		if n, err := strconv.ParseInt(count, 10, 16); err == nil {
			return constant(interval, name, span{months: int(n) * months}), nil
		}
	}
	magnitude, negative := strings.CutPrefix(spelled, "-")
	duration, err := units.ParseDuration(magnitude)
	if err != nil {
		return operand{}, fmt.Errorf("%s is not like INTERVAL 7 DAYS or INTERVAL 1 MONTH", name)
	}
	if negative {
		duration = -duration
	}
	return constant(interval, name, span{duration: duration}), nil
}

// add adds numbers, or moves a date by an interval or by a number of days.
func add(a, b operand, minus bool) (operand, error) {
	direction := 1
	if minus {
		direction = -1
	}
	if a.kind == number && b.kind == number {
		return derive(number, "the sum", func(v []any) any {
			x, exactX := v[0].(*big.Rat)
			y, exactY := v[1].(*big.Rat)
			if !exactX || !exactY {
				return absent{}
			}
			return new(big.Rat).Add(x, new(big.Rat).Mul(y, big.NewRat(int64(direction), 1)))
		}, a, b)
	}
	a, err := a.as(moment)
	if err != nil || b.kind != interval && b.kind != number {
		return a, fmt.Errorf("%s cannot be added to %s", b.name, a.name)
	}
	return derive(moment, a.name, func(v []any) any {
		start := v[0].(time.Time)
		if by, ok := v[1].(span); ok {
			return addMonths(start, direction*by.months).Add(time.Duration(direction) * by.duration)
		}
		if days, ok := smallInteger(v[1]); ok {
			return start.AddDate(0, 0, direction*days)
		}
		return nil
	}, a, b)
}
