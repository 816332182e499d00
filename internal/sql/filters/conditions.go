package filters

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/sql/predicate"
)

// mirrored gives the operator that says the same with its sides swapped.
var mirrored = map[string]string{"=": "=", "==": "=", "<=>": "=", "<": ">", "<=": ">", ">": "<", ">=": "<"}

// Compare returns the range of the values that stand in this relation to a value.
func Compare(operator, value string) Range {
	switch mirrored[operator] {
	case ">":
		return Range{High: &value}
	case "<":
		return Range{Low: &value}
	}
	return Range{Low: &value, High: &value}
}

// StartsWith returns the range of the strings that have a prefix.
func StartsWith(prefix string) Range { return Range{Low: &prefix, High: new(prefix + "\U0010FFFF")} }

// conditions returns those of a filter's parts that readers can skip by.
func (f *finder) conditions(filter items) []Condition {
	if choices := filter.split("OR"); len(choices) > 1 {
		return f.anyOf(choices)
	}
	var conditions []Condition
	for _, part := range filter.split("AND", ",") {
		if len(part) == 1 && part[0].isGroup {
			conditions = append(conditions, f.conditions(part[0].inside)...)
		} else if condition := f.comparison(part); condition.Ranges != nil {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// anyOf joins choices that are each one condition on the same column.
func (f *finder) anyOf(choices []items) []Condition {
	var joined Condition
	for _, choice := range choices {
		found := f.conditions(choice)
		if len(found) != 1 || joined.Column != nil && !slices.Equal(joined.Column, found[0].Column) {
			return nil
		}
		joined.Column = found[0].Column
		joined.Ranges = append(joined.Ranges, found[0].Ranges...)
	}
	return []Condition{joined}
}

// comparison has no ranges unless the text compares a bare column with constants.
func (f *finder) comparison(text items) Condition {
	column, rest := text.name()
	if column != nil && len(rest) > 1 {
		if ranges := f.ranges(rest[0], rest[1:]); ranges != nil {
			return Condition{Column: column, Ranges: ranges}
		}
	}
	at := slices.IndexFunc(text, func(i item) bool { return mirrored[i.Source] != "" })
	if at <= 0 {
		return Condition{}
	}
	column, rest = text[at+1:].name()
	if column == nil || len(rest) > 0 {
		return Condition{}
	}
	operator := text[at]
	operator.Source = mirrored[operator.Source]
	return Condition{Column: column, Ranges: f.ranges(operator, text[:at])}
}

func (f *finder) ranges(operator item, operand items) []Range {
	switch {
	case operator.is("IN") && len(operand) == 1:
		var ranges []Range
		for _, value := range operand[0].inside.split(",") {
			one := f.compared("=", value)
			if one == nil {
				return nil
			}
			ranges = append(ranges, one...)
		}
		return ranges
	case operator.is("BETWEEN") && operand.index("AND") > 0:
		and := operand.index("AND")
		low, hasLow := f.constant(operand[:and])
		high, hasHigh := f.constant(operand[and+1:])
		if hasLow && hasHigh {
			return []Range{{Low: &low, High: &high}}
		}
	case operator.is("LIKE"):
		pattern, _ := f.constant(operand)
		if end := strings.IndexAny(pattern+"%", `%_\`); end > 0 {
			return []Range{StartsWith(pattern[:end])}
		}
	case mirrored[operator.Source] != "":
		return f.compared(operator.Source, operand)
	}
	return nil
}

func (f *finder) compared(operator string, operand items) []Range {
	if value, known := f.constant(operand); known {
		return []Range{Compare(operator, value)}
	}
	isParameter := len(operand) > 0 && operand[0].is("?", ":", "$", "%", "@", "{")
	if isParameter && mirrored[operator] == "=" {
		return []Range{{Parameter: true}}
	}
	return nil
}

// constant evaluates a literal, or a time such as current_date() - INTERVAL 7 DAYS.
func (f *finder) constant(operand items) (string, bool) {
	switch {
	case len(operand) == 0 || operand.index("SELECT") >= 0:
		return "", false
	case len(operand) == 1 && (operand[0].Kind == "String" || operand[0].Kind == "Number"):
		return operand[0].Text(), true
	case len(operand) == 1 && operand[0].is("TRUE", "FALSE"):
		return operand[0].Source, true
	case len(operand) == 2 && operand[0].is("-") && operand[1].Kind == "Number":
		return "-" + operand[1].Source, true
	}
	moment, err := predicate.Moment(operand.String(), f.now)
	if err != nil {
		return "", false
	}
	return moment.Format("2006-01-02 15:04:05"), true
}
