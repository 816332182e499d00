package delta

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

var quotedLiteral = regexp.MustCompile(`(?i)^(?:(date|timestamp|timestamp_ntz)\s*)?'([^'\\]*)'$`)

// rules returns the defaults and the limits on length of the table's columns.
func (d *definition) rules() (rules []table.ColumnRule) {
	for _, column := range d.columns {
		rule := table.ColumnRule{Path: column.path}
		limited, _ := column.metadata[charTypeKey].(string)
		if match := charType.FindStringSubmatch(limited); match != nil {
			rule.MaxLength, _ = strconv.Atoi(match[1])
		}
		expression, _ := column.metadata["CURRENT_DEFAULT"].(string)
		if expression = strings.TrimSpace(expression); expression != "" && !strings.EqualFold(expression, "null") {
			if value := literalValue(&column.typ, expression); value != nil {
				rule.Default = column.typ.Encode([]byte{}, value)
			} else {
				rule.Expression = expression
			}
		}
		if rule.MaxLength > 0 || rule.Default != nil || rule.Expression != "" {
			rules = append(rules, rule)
		}
	}
	for _, column := range d.partitionColumns {
		if column.Kind != schema.String && column.Kind != schema.Binary {
			continue
		}
		i := slices.IndexFunc(rules, func(r table.ColumnRule) bool { return slices.Equal(r.Path, column.Source) })
		if i < 0 {
			i, rules = len(rules), append(rules, table.ColumnRule{Path: column.Source})
		}
		rules[i].NotEmpty = true
	}
	return rules
}

// literalValue returns the value of SQL text that plainly is one, or nil.
func literalValue(typ *schema.Type, expression string) schema.Value {
	match := quotedLiteral.FindStringSubmatch(expression)
	var value schema.Value
	switch typ.Kind {
	case schema.Boolean, schema.Int, schema.Decimal:
		value, _ = typ.Parse(expression)
	case schema.Float:
		if strings.Trim(expression, "+-.0123456789eE") == "" {
			value, _ = typ.Parse(expression)
		}
	case schema.String:
		if match != nil && match[1] == "" {
			value = match[2]
		}
	case schema.Date, schema.Timestamp:
		// Without a zone, an instant depends on the writer's session.
		if match != nil && hasZone(match[2]) == typ.UTC {
			value, _ = typ.Parse(match[2])
		}
	}
	return value
}
