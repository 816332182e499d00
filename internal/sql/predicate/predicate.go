// Package predicate selects partitions with a SQL condition.
package predicate

import (
	"errors"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// Compile turns a condition on partition columns into a filter for
// table.Scan.Keep, which is nil for an empty condition. A condition on the
// source of a hidden partition keeps every partition that may hold a matching
// row. Dates and times are in UTC.
func Compile(where string, info *table.Info, now time.Time) (func(*table.Partition) bool, error) {
	if strings.TrimSpace(where) == "" {
		return nil, nil
	}
	c := compiler{columns: info.PartitionColumns, fields: info.Schema, now: now.UTC().Truncate(time.Microsecond)}
	test, err := c.compile(where)
	if err != nil {
		return nil, failure.Usagef("cannot filter %s by %.200q: %w", info.Location, where, err)
	}
	return func(p *table.Partition) bool { return test(p)&yes != 0 }, nil
}

func (c *compiler) compile(where string) (condition, error) {
	tree, err := parse(where)
	if err != nil {
		return nil, err
	}
	return c.disjunction(tree)
}

// truth is the set of SQL truth values that a condition may take on a partition's rows.
type truth uint8

const (
	yes truth = 1 << iota
	no
	unknown
)

type condition func(*table.Partition) truth

func (t truth) not() truth {
	result := t & unknown
	if t&yes != 0 {
		result |= no
	}
	if t&no != 0 {
		result |= yes
	}
	return result
}

func (t truth) and(u truth) truth {
	result := t & u & yes  // It may be true if both may be.
	result |= (t | u) & no // It may be false if either may be.
	if (t|u)&unknown != 0 && t != no && u != no {
		result |= unknown
	}
	return result
}

func not(test condition) condition {
	return func(p *table.Partition) truth { return test(p).not() }
}

// allOf compiles each node and joins them with AND.
func allOf[N any](nodes []N, compile func(N) (condition, error)) (condition, error) {
	tests := make([]condition, len(nodes))
	for i, node := range nodes {
		var err error
		tests[i], err = compile(node)
		if err != nil {
			return nil, err
		}
	}
	return func(p *table.Partition) truth {
		result := yes
		for i := 0; i < len(tests) && result != no; i++ {
			result = result.and(tests[i](p))
		}
		return result
	}, nil
}

// anyOf compiles each node and joins them with OR, by De Morgan's law.
func anyOf[N any](nodes []N, compile func(N) (condition, error)) (condition, error) {
	none, err := allOf(nodes, func(node N) (condition, error) {
		test, err := compile(node)
		return not(test), err
	})
	return not(none), err
}

func (c *compiler) disjunction(d *disjunction) (condition, error) {
	return anyOf(d.Any, func(and *conjunction) (condition, error) { return allOf(and.All, c.clause) })
}

func (c *compiler) clause(n *clause) (condition, error) {
	test, err := c.positive(n)
	negations := len(n.Nots)
	if n.Not || n.IsNot {
		negations++
	}
	if negations%2 == 1 {
		test = not(test)
	}
	return test, err
}

// positive compiles a clause without its NOTs.
func (c *compiler) positive(n *clause) (condition, error) {
	onlyParentheses := n.bare() && n.Left.Rest == nil && n.Left.First.Group != nil && n.Left.First.As == ""
	if onlyParentheses {
		return c.disjunction(n.Left.First.Group)
	}
	left, err := c.sum(n.Left)
	if err != nil {
		return nil, err
	}
	against := func(operator string, node *sum) (condition, error) {
		right, err := c.sum(node)
		if err != nil {
			return nil, err
		}
		return comparison(left, operator, right)
	}
	switch {
	case n.Right != nil:
		return against(n.Operator, n.Right)
	case n.Is != nil:
		return against("<=>", n.Is)
	case n.In != nil:
		return anyOf(n.In, func(item *sum) (condition, error) { return against("=", item) })
	case n.Between != nil:
		bounds := map[string]*sum{">=": n.Between[0], "<=": n.Between[1]}
		return allOf([]string{">=", "<="}, func(operator string) (condition, error) {
			return against(operator, bounds[operator])
		})
	case n.Like != nil:
		return like(left, n.Like)
	case left.kind != boolean && left.kind != null:
		return nil, errors.New(left.name + " is not a condition; compare it with something")
	}
	return comparison(left, "=", constant(boolean, "TRUE", true))
}

// bare reports whether the clause is only a value.
func (n *clause) bare() bool {
	return n.Right == nil && n.Is == nil && n.In == nil && n.Between == nil && n.Like == nil
}

// Moment evaluates a constant such as TIMESTAMP '2024-01-31 12:00' or now() - INTERVAL 7 DAYS.
func Moment(expression string, now time.Time) (time.Time, error) {
	value, err := evaluateMoment(expression, now)
	if err != nil {
		return time.Time{}, failure.Usagef("%.200q is not a time: %w", expression, err)
	}
	return value, nil
}

func evaluateMoment(expression string, now time.Time) (time.Time, error) {
	tree, err := parse(expression)
	if err != nil {
		return time.Time{}, err
	}
	c := compiler{now: now.UTC()}
	o, err := c.atom(&term{Group: tree})
	if err != nil {
		return time.Time{}, err
	}
	o, err = o.as(moment)
	if err != nil {
		return time.Time{}, err
	}
	if o.value(nil) == nil {
		return time.Time{}, errors.New("it is null")
	}
	return o.value(nil).(time.Time), nil
}
