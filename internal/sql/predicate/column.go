package predicate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// column resolves a name to a partition column, or to a column that partitions are derived from, as by day(ts).
func (c *compiler) column(path []string) (operand, error) {
	name := strings.Join(path, ".")
	var hidden *schema.Field
	var names []string
	for _, column := range c.columns {
		fromSource := slices.EqualFunc(column.Source, path, strings.EqualFold)
		if strings.EqualFold(column.Name, name) || fromSource && column.Apply == nil {
			return partitionValue(column), nil
		}
		if fromSource {
			hidden = schema.Find(c.fields, path)
		}
		if column.Apply != nil {
			names = append(names, strings.Join(column.Source, "."))
		}
		names = append(names, column.Name)
	}
	switch {
	case hidden != nil:
		return operand{kind: kindOf(&hidden.Type), name: name, hidden: &hiddenColumn{path, hidden.Type}}, nil
	case names == nil:
		return operand{}, fmt.Errorf("%s is not a partition column: the table is not partitioned", name)
	}
	return operand{}, fmt.Errorf("%s is not a partition column; the partition columns are %s",
		name, strings.Join(names, ", "))
}

func partitionValue(column table.PartitionColumn) operand {
	k := kindOf(&column.Type)
	return operand{kind: k, name: column.Name, value: func(p *table.Partition) any {
		for i := range p.Columns {
			candidate := &p.Columns[i]
			sameColumn := candidate.Name == column.Name && candidate.Transform == column.Transform
			if sameColumn && kindOf(&candidate.Type) == k {
				return fromColumn(&candidate.Type, p.Values[i])
			}
		}
		return absent{}
	}}
}

// hiddenColumn is a column whose values are known only through transforms of them.
type hiddenColumn struct {
	path []string
	schema.Type
}

// relate returns how the column's values in a partition may compare with a constant.
func (h *hiddenColumn) relate(other operand) (func(*table.Partition) relation, error) {
	bound, exact, err := h.floor(other)
	if err != nil {
		return nil, err
	}
	return func(p *table.Partition) relation {
		possible := ordered | oneNull
		for i := range p.Columns {
			column := &p.Columns[i]
			if column.Transform != "void" && slices.EqualFunc(column.Source, h.path, strings.EqualFold) {
				possible &= relateSource(column, p.Values[i], bound)
			}
		}
		switch {
		case bound == nil:
			return againstNull(possible)
		case !exact && possible&equal != 0:
			// The constant lies above the bound, so a value that equals the bound is less.
			return possible&^equal | less
		}
		return possible
	}, nil
}

// againstNull says how values compare with NULL, given whether they may be null and whether they may be not null.
func againstNull(possible relation) relation {
	var result relation
	if possible&oneNull != 0 {
		result |= bothNull
	}
	if possible&ordered != 0 {
		result |= oneNull
	}
	return result
}

// floor returns the column's greatest value at or below a constant, and whether they are equal.
func (h *hiddenColumn) floor(o operand) (schema.Value, bool, error) {
	if !o.constant {
		return nil, false, fmt.Errorf("%s is partitioned by a transform, so compare it directly with a value",
			strings.Join(h.path, "."))
	}
	o, err := o.as(kindOf(&h.Type))
	if err != nil || o.value(nil) == nil {
		return nil, true, err
	}
	spelled := fmt.Sprint(o.value(nil))
	exact := true
	switch v := o.value(nil).(type) {
	case *big.Rat:
		digits, _ := v.FloatPrec()
		spelled = v.FloatString(digits)
	case time.Time:
		spelled = v.Format(time.RFC3339Nano)
		if h.Kind == schema.Date {
			spelled = v.Format(time.DateOnly)
			exact = v.Equal(midnight(v))
		}
	}
	bound, err := h.Parse(spelled)
	return bound, exact, err
}

// relateSource says how the source values behind one partition value may compare with bound.
func relateSource(column *table.PartitionColumn, value, bound schema.Value) relation {
	switch {
	case value == nil:
		return oneNull
	case bound == nil:
		return ordered
	case column.Apply == nil:
		return relationOf(schema.Compare(value, bound))
	}
	order := relationOf(schema.Compare(value, column.Apply(bound)))
	switch {
	case column.Transform == "bucket" && order == equal:
		return ordered
	case column.Transform == "bucket":
		return less | greater
	case order != equal:
		return order
	}
	// The bound may be the partition's first or last value, as midnight is of a day.
	n, isInteger := bound.(int64)
	isLast := isInteger && schema.Compare(value, column.Apply(n+1)) != 0
	isFirst := isInteger && schema.Compare(value, column.Apply(n-1)) != 0
	isTruncated := column.Transform == "truncate" && schema.Compare(value, bound) == 0
	possible := ordered
	if isLast {
		possible &^= greater
	}
	if isFirst || isTruncated {
		possible &^= less
	}
	return possible
}
