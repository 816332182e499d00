package predicate

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// kind is the type of an operand, and says how its non-null values are held.
type kind string

const (
	null     kind = "null"
	boolean  kind = "a boolean"      // bool
	number   kind = "a number"       // *big.Rat, or float64 from a float column
	text     kind = "a string"       // string
	moment   kind = "a date or time" // time.Time
	interval kind = "an interval"    // span
)

// absent stands for any value. It is that of a column by which an older partition was not split.
type absent struct{}

// span is the value of an interval.
type span struct {
	months   int
	duration time.Duration
}

// operand is a compiled value. Its name is for messages. If it is constant, its value takes a nil partition.
type operand struct {
	kind     kind
	name     string
	constant bool
	value    func(*table.Partition) any
	// hidden is set, in place of value, for the source of a hidden partition.
	hidden *hiddenColumn
}

func constant(k kind, name string, value any) operand {
	return operand{kind: k, name: name, constant: true, value: func(*table.Partition) any { return value }}
}

// derive applies a function that gives null for a null argument.
func derive(k kind, name string, apply func([]any) any, arguments ...operand) (operand, error) {
	allConstant := true
	for _, argument := range arguments {
		if argument.hidden != nil {
			return operand{}, fmt.Errorf("%s is partitioned by a transform, so compare it directly with a value",
				argument.name)
		}
		allConstant = allConstant && argument.constant
	}
	value := func(p *table.Partition) any {
		values := make([]any, len(arguments))
		for i, argument := range arguments {
			values[i] = argument.value(p)
			if values[i] == nil || values[i] == (absent{}) {
				return values[i]
			}
		}
		return apply(values)
	}
	if allConstant {
		return constant(k, name, value(nil)), nil
	}
	return operand{kind: k, name: name, value: value}, nil
}

// as converts strings as Spark does. A constant that does not convert is an
// error, and a partition value that does not is null.
func (o operand) as(k kind) (operand, error) {
	if o.kind == k || o.kind == null {
		return o, nil
	}
	if o.kind == text {
		converted, err := derive(k, o.name, func(v []any) any { return fromText(k, v[0].(string)) }, o)
		if err != nil || !o.constant || converted.value(nil) != nil {
			return converted, err
		}
	}
	if k == moment {
		return o, fmt.Errorf("%s is not %s like '2024-01-31' or '2024-01-31 12:00:00'", o.name, k)
	}
	return o, fmt.Errorf("%s is not %s", o.name, k)
}

// textTypes lists the types as which a string is tried, in order, to convert it to a kind.
var textTypes = map[kind][]schema.Type{
	boolean: {{Kind: schema.Boolean}},
	number:  {{Kind: schema.Decimal, Precision: 76, Scale: 38}, {Kind: schema.Float, Bits: 64}},
	moment:  {{Kind: schema.Timestamp, Unit: schema.Micros}, {Kind: schema.Timestamp, Unit: schema.Nanos}},
}

func fromText(k kind, s string) any {
	for _, t := range textTypes[k] {
		if v, err := t.Parse(strings.TrimSpace(s)); err == nil {
			return fromColumn(&t, v)
		}
	}
	return nil
}

func kindOf(t *schema.Type) kind {
	switch t.Kind {
	case schema.Boolean:
		return boolean
	case schema.Int, schema.Float, schema.Decimal:
		return number
	case schema.Date, schema.Timestamp:
		return moment
	}
	return text
}

func fromColumn(t *schema.Type, v schema.Value) any {
	switch {
	case v == nil || t.Kind == schema.Boolean:
		return v
	case t.Kind == schema.Float:
		// Through text, so that a 32-bit 0.1 equals the literal 0.1.
		wide, _ := strconv.ParseFloat(t.Format(v), 64)
		return wide
	case kindOf(t) == number:
		exact, _ := new(big.Rat).SetString(t.Format(v))
		return exact
	case kindOf(t) == moment:
		return t.Instant(v.(int64))
	}
	return t.Format(v)
}
