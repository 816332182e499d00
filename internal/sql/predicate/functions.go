package predicate

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
)

// function is a SQL function. Its apply gets arguments that are of the right kinds, and not null.
type function struct {
	parameters []kind
	result     kind
	apply      func([]any) any
}

var functions = map[string]function{
	"date_add":   dateShift(func(day time.Time, n int) time.Time { return day.AddDate(0, 0, n) }),
	"date_sub":   dateShift(func(day time.Time, n int) time.Time { return day.AddDate(0, 0, -n) }),
	"add_months": dateShift(addMonths),
	"date":       toDate,
	"to_date":    toDate,
	"year":       datePart(time.Time.Year),
	"month":      datePart(func(t time.Time) int { return int(t.Month()) }),
	"day":        datePart(time.Time.Day),
	"hour":       datePart(time.Time.Hour),
}

var toDate = function{[]kind{moment}, moment, func(v []any) any { return midnight(v[0].(time.Time)) }}

func dateShift(move func(time.Time, int) time.Time) function {
	return function{[]kind{moment, number}, moment, func(v []any) any {
		if n, ok := smallInteger(v[1]); ok {
			return move(midnight(v[0].(time.Time)), n)
		}
		return nil
	}}
}

func datePart(of func(time.Time) int) function {
	return function{[]kind{moment}, number, func(v []any) any { return big.NewRat(int64(of(v[0].(time.Time))), 1) }}
}

func (c *compiler) call(n *call) (operand, error) {
	name := strings.ToLower(n.Function)
	if name == "now" && n.Arguments == nil {
		return c.keyword("CURRENT_TIMESTAMP"), nil
	}
	arguments := make([]operand, len(n.Arguments))
	for i, node := range n.Arguments {
		var err error
		arguments[i], err = c.sum(node)
		if err != nil {
			return operand{}, err
		}
	}
	return invoke(name, arguments...)
}

func invoke(name string, arguments ...operand) (operand, error) {
	f, known := functions[name]
	if !known {
		return operand{}, fmt.Errorf("there is no function %s; there are current_date, current_timestamp, %s",
			name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if len(arguments) != len(f.parameters) {
		return operand{}, fmt.Errorf("the arguments of %s are %q", name, f.parameters)
	}
	for i := range arguments {
		var err error
		arguments[i], err = arguments[i].as(f.parameters[i])
		if err != nil {
			return operand{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return derive(f.result, name+"(...)", f.apply, arguments...)
}

func castTo(typeName string, o operand) (operand, error) {
	switch strings.ToLower(typeName) {
	case "date":
		return invoke("date", o)
	case "timestamp", "timestamp_ntz":
		return o.as(moment)
	}
	return o, fmt.Errorf("a cast to %s is not supported; values take their column's type without one", typeName)
}

func midnight(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// addMonths stops at the end of a shorter month, as SQL does.
func addMonths(t time.Time, months int) time.Time {
	moved := t.AddDate(0, months, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

// smallInteger returns a whole number that fits in 32 bits.
func smallInteger(v any) (int, bool) {
	n, ok := v.(*big.Rat)
	if !ok || !n.IsInt() || n.Num().BitLen() > 31 {
		return 0, false
	}
	return int(n.Num().Int64()), true
}
