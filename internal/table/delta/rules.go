package delta

import (
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// rules returns the defaults and the limits on length of the table's columns.
func (d *definition) rules() (rules []table.ColumnRule) {
	for _, column := range d.columns {
		rule := table.ColumnRule{Path: column.path}
		limited, _ := column.metadata[charTypeKey].(string)
		if match := charType.FindStringSubmatch(limited); match != nil {
			rule.MaxLength, _ = strconv.Atoi(match[1])
		}
		expression, _ := column.metadata["CURRENT_DEFAULT"].(string)
		expression = strings.TrimSpace(expression)
		if expression != "" && !nullLiteral.MatchString(expression) {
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
			i = len(rules)
			rules = append(rules, table.ColumnRule{Path: column.Source})
		}
		rules[i].NotEmpty = true
	}
	return rules
}
