package delta

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// This file has the generated columns that are date functions: those that Desilt declares for year(c), month(c),
// day(c) and hour(c), and those that users commonly write.
//
// Spark evaluates most date functions of a TIMESTAMP in the session's time zone, when it writes and again when it
// derives partition filters. Sessions in two zones then disagree, and a query can miss rows. So Desilt's own
// expressions count seconds since 1970, which are the same in every session, and their periods are in UTC.

const (
	generationKey    = "delta.generationExpression"
	generatedFeature = "generatedColumns"
	// generatedWriterVersion is the first writer version that has generated columns.
	generatedWriterVersion = 4

	// Delta allows only some functions in a generated column, and UNIX_SECONDS is not among them.
	utcDate = "DATE_ADD(DATE '1970-01-01', CAST(FLOOR(CAST(%s AS BIGINT) / 86400) AS INT))"
)

// dateFunction is an expression of one date or timestamp column.
type dateFunction struct {
	// pattern has %s for the column.
	pattern string
	// result is Spark's name for the type.
	result string
	value  func(time.Time) schema.Value
	// transform is set if Desilt declares the function for that transform of the source types.
	transform string
	sources   []string
}

var (
	instants  = []string{"timestamp"}
	zoneless  = []string{"date", "timestamp_ntz"}
	wallTimes = []string{"timestamp_ntz"}
)

var dateFunctions = []dateFunction{
	{"YEAR(" + utcDate + ")", "integer", yearOf, "year", instants},
	{"TRUNC(" + utcDate + ", 'MM')", "date", monthStart, "month", instants},
	{utcDate, "date", dayOf, "day", instants},
	{"CAST(FLOOR(CAST(%s AS BIGINT) / 3600) AS INT)", "integer", hoursOf, "hour", instants},

	{"YEAR(%s)", "integer", yearOf, "year", zoneless},
	{"TRUNC(%s, 'MM')", "date", monthStart, "month", zoneless},
	{"CAST(%s AS DATE)", "date", dayOf, "day", wallTimes},
	{"DATEDIFF(CAST(%s AS DATE), DATE '1970-01-01') * 24 + HOUR(%s)", "integer", hoursOf, "hour", wallTimes},

	{pattern: "DATE(%s)", result: "date", value: dayOf},
	{pattern: "TO_DATE(%s)", result: "date", value: dayOf},
	{pattern: "TRUNC(%s, 'MONTH')", result: "date", value: monthStart},
	{pattern: "MONTH(%s)", result: "integer", value: func(t time.Time) schema.Value { return int64(t.Month()) }},
	{pattern: "DAY(%s)", result: "integer", value: dayOfMonth},
	{pattern: "DAYOFMONTH(%s)", result: "integer", value: dayOfMonth},
	{pattern: "HOUR(%s)", result: "integer", value: func(t time.Time) schema.Value { return int64(t.Hour()) }},
	{pattern: "DATE_FORMAT(%s, 'yyyy')", result: "string", value: formatted("")},
	{pattern: "DATE_FORMAT(%s, 'yyyy-MM')", result: "string", value: formatted("-01")},
	{pattern: "DATE_FORMAT(%s, 'yyyy-MM-dd')", result: "string", value: formatted("-01-02")},
	{pattern: "DATE_FORMAT(%s, 'yyyy-MM-dd-HH')", result: "string", value: formatted("-01-02-15")},
}

func yearOf(t time.Time) schema.Value { return int64(t.Year()) }

func dayOfMonth(t time.Time) schema.Value { return int64(t.Day()) }

func dayOf(t time.Time) schema.Value { return daysTo(t.Date()) }

func monthStart(t time.Time) schema.Value { return daysTo(t.Year(), t.Month(), 1) }

func hoursOf(t time.Time) schema.Value { return 24*daysTo(t.Date()) + int64(t.Hour()) }

func daysTo(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86400
}

// formatted spells the year and then the layout. Java gives a sign to years of over four digits.
func formatted(layout string) func(time.Time) schema.Value {
	return func(t time.Time) schema.Value {
		if t.Year() > 9999 {
			return "+" + t.Format("2006"+layout)
		}
		return t.Format("2006" + layout)
	}
}

func (f *dateFunction) of(column string) string {
	return strings.ReplaceAll(f.pattern, "%s", identifier.Quote(column))
}

func (f *dateFunction) declaredFor(source *schema.Field) bool {
	return slices.Contains(f.sources, source.SparkName())
}

// nameFor names the generated column that Desilt declares.
func (f *dateFunction) nameFor(column string) string { return column + "_" + f.transform }

var expressionToken = lazyregexp.New(`'[^']*'|` + identifier.QuotedPattern + `|\w+|\S`)

// tokensOf leaves out what does not change an expression's meaning: spaces, quotes around names, and their case.
func tokensOf(expression string) []string {
	tokens := expressionToken.FindAllString(expression, -1)
	for i, token := range tokens {
		if token[0] != '\'' {
			tokens[i] = strings.ToLower(identifier.Unquote(token))
		}
	}
	return tokens
}

// generatedColumn returns how to compute a column, or false if its expression is no known date function.
// Apply is nil if the value depends on the session's time zone, and zone is nil.
func (d *definition) generatedColumn(notes *columnNotes, zone *time.Location) (table.PartitionColumn, bool) {
	expression, _ := notes.metadata[generationKey].(string)
	if expression == "" || len(notes.path) > 1 {
		return table.PartitionColumn{}, false
	}
	tokens := tokensOf(expression)
	for i := range d.fields {
		source := &d.fields[i]
		if source.Kind != schema.Date && source.Kind != schema.Timestamp {
			continue
		}
		at := slices.IndexFunc(dateFunctions, func(f dateFunction) bool {
			return f.result == notes.typ.SparkName() && slices.Equal(tokensOf(f.of(source.Name)), tokens)
		})
		if at < 0 {
			continue
		}
		function := &dateFunctions[at]
		column := table.PartitionColumn{Field: *schema.Find(d.fields, notes.path), Source: []string{source.Name}}
		if function.declaredFor(source) {
			column.Transform = function.transform
		}
		if !source.UTC || function.declaredFor(source) {
			zone = time.UTC
		}
		if zone != nil {
			column.Apply = func(value schema.Value) schema.Value {
				if value == nil {
					return nil
				}
				return function.value(source.Instant(value.(int64)).In(zone))
			}
		}
		return column, true
	}
	return table.PartitionColumn{}, false
}

// generatedColumns returns those that are known date functions.
func (d *definition) generatedColumns(zone *time.Location) []table.PartitionColumn {
	var columns []table.PartitionColumn
	for i := range d.columns {
		if column, known := d.generatedColumn(&d.columns[i], zone); known {
			columns = append(columns, column)
		}
	}
	return columns
}

// partitionedBy returns the snapshot with other partition columns, and the generated columns that they need.
func (s *snapshot) partitionedBy(terms []string) (*snapshot, error) {
	root, err := decodeSchema(s.metadata.SchemaString)
	if err != nil {
		return nil, err
	}
	m := s.metadata.with(nil)
	m.PartitionColumns = []string{}
	w := s.newSchemaWriter()
	for _, text := range terms {
		name, err := s.partitionColumnFor(table.ParsePartitionTerm(text, s.fields), root, w)
		if err == nil && slices.Contains(m.PartitionColumns, name) {
			err = fmt.Errorf("%s is named twice", name)
		}
		if err != nil {
			return nil, failure.Usagef("cannot partition %s by %q: %w", s.table.location, text, err)
		}
		m.PartitionColumns = append(m.PartitionColumns, name)
	}
	if len(terms) > 0 && len(terms) == len(s.fields)+w.added {
		return nil, failure.Usagef("cannot partition %s by all its columns, since files need one", s.table.location)
	}
	if w.added == 0 {
		return s.redefined(s.protocol, m)
	}
	m.SchemaString = string(marshal(root))
	if w.mapped {
		m.Configuration[maxColumnIDProperty] = strconv.FormatInt(w.lastID, 10)
	}
	return s.redefined(s.protocol.withGeneratedColumns(), m)
}

// partitionColumnFor names the column that a term partitions by. If that is new, it is added to the schema's root.
func (d *definition) partitionColumnFor(term table.PartitionTerm, root jsonObject, w *schemaWriter) (string, error) {
	source := schema.Find(d.fields, []string{term.Column})
	switch {
	case source == nil:
		return "", fmt.Errorf("it has no top-level column %s", term.Column)
	case source.Nested() || source.Spatial() || source.Kind == schema.Null:
		return "", fmt.Errorf("a Delta table partitions by columns of simple types, not by a %s", source.Describe())
	case term.Transform == "identity" || term.Transform == "day" && source.Kind == schema.Date:
		return source.Name, nil
	}
	at := slices.IndexFunc(dateFunctions, func(f dateFunction) bool {
		return f.transform == term.Transform && f.declaredFor(source)
	})
	if at < 0 || term.Argument != 0 {
		return "", fmt.Errorf("a Delta table takes columns, year, month or day of a date or timestamp, and hour of a "+
			"timestamp, and %s is a %s", source.Name, source.Describe())
	}
	for _, column := range d.generatedColumns(nil) {
		if column.Name == source.Name {
			return "", fmt.Errorf("%s is generated, and no generated column may come from another", source.Name)
		}
		if column.Transform == term.Transform && column.Source[0] == source.Name {
			return column.Name, nil
		}
	}
	function := &dateFunctions[at]
	name := function.nameFor(source.Name)
	if schema.Index(d.fields, name) >= 0 {
		return "", fmt.Errorf("its generated column would be %s, and that name is taken", name)
	}
	added := w.appendFields(nil, []schema.Field{{Name: name, Type: schema.SparkTypes[function.result]}})[0]
	added.(jsonObject)["metadata"].(jsonObject)[generationKey] = function.of(source.Name)
	root["fields"] = append(root["fields"].([]any), added)
	return name, nil
}

func (p *protocol) withGeneratedColumns() *protocol {
	if p.MinWriterVersion < generatedWriterVersion {
		return &protocol{MinReaderVersion: p.MinReaderVersion, MinWriterVersion: generatedWriterVersion}
	}
	return p.withWriterFeatures(generatedFeature)
}

// withWriterFeatures returns a protocol that has the features too, and asks nothing new of readers.
func (p *protocol) withWriterFeatures(wanted ...string) *protocol {
	features := p.features()
	missing := slices.DeleteFunc(wanted, func(feature string) bool { return slices.Contains(features, feature) })
	if len(missing) == 0 {
		return p
	}
	return &protocol{p.MinReaderVersion, 7, p.ReaderFeatures, append(features, missing...)}
}
