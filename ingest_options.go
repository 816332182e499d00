package desilt

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/ingest"
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/scalar"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/schema"
)

// Reading settles what landing files leave ambiguous. An error names the option that is needed.
type Reading struct {
	// Format is that of every file. By default each file's name and first bytes decide.
	Format FileFormat
	// Encoding is that of text without a byte-order mark, UTF-8 by default.
	Encoding string
	// Delimiter is one character, or "tab".
	Delimiter string
	// Quote is the character around a CSV cell, or "none" if quotes are text.
	Quote string
	// Escape is the character before a quote within a quoted cell: a backslash, or the quote itself.
	Escape string
	// Records is the dotted path of the records within each JSON object, such as "Records".
	Records string
	// HeaderLine is the line of a CSV header, from 1. Columns names the columns of files without one.
	HeaderLine int
	Columns    []string
	// Nulls are the CSV cells that mean null, in place of the empty one.
	Nulls []string
	// Totals is for a last CSV row that looks like a total.
	Totals Handling
	// Decimal is the mark in numbers that are written as text.
	Decimal DecimalMark
	// DateOrder is how to read a date such as 01/02/2024.
	DateOrder DateOrder
	// TimeZone, such as "Europe/Berlin", is that of times that name none.
	TimeZone string
	// Calendar is that of ancient dates and times in Parquet files that name none.
	Calendar Calendar
	// Epoch is the unit of numbers in date and timestamp columns.
	Epoch EpochUnit
	// Coerce rounds values that do not fit their column exactly, and drops leading zeros.
	Coerce bool
}

// FileFormat is a kind of landing file.
type FileFormat string

// The formats of landing files.
const (
	FormatJSON    FileFormat = "json"
	FormatCSV     FileFormat = "csv"
	FormatParquet FileFormat = "parquet"
)

// Handling is what Ingest does with a doubtful file or row.
type Handling string

// The ways of handling.
const (
	HandlingSkip Handling = "skip"
	HandlingLoad Handling = "load"
)

// DecimalMark is the character before a number's fraction.
type DecimalMark string

// The decimal marks.
const (
	DecimalPoint DecimalMark = "."
	DecimalComma DecimalMark = ","
)

// DateOrder is the order of day, month and year in a date.
type DateOrder string

// The orders of a date.
const (
	DayMonthYear DateOrder = "dmy"
	MonthDayYear DateOrder = "mdy"
	YearMonthDay DateOrder = "ymd"
)

// Calendar is how a Parquet file counts the days before 15 October 1582.
type Calendar string

// The calendars.
const (
	// LegacyCalendar is Julian before that day, as in Hive up to 3.0 and Spark 2.
	LegacyCalendar Calendar = "legacy"
	// ProlepticCalendar is Gregorian throughout.
	ProlepticCalendar Calendar = "proleptic"
)

// EpochUnit is the unit of a time that is counted from 1970.
type EpochUnit string

// The units of such a time.
const (
	EpochSeconds EpochUnit = "s"
	EpochMillis  EpochUnit = "ms"
	EpochMicros  EpochUnit = "us"
	EpochNanos   EpochUnit = "ns"
)

var epochUnits = map[EpochUnit]schema.Unit{
	EpochSeconds: 1,
	EpochMillis:  schema.Millis,
	EpochMicros:  schema.Micros,
	EpochNanos:   schema.Nanos,
}

func (o *IngestOptions) request() (ingest.Options, error) {
	request := ingest.Options{
		SourceName:  o.SourceName,
		Include:     o.Include,
		Exclude:     o.Exclude,
		Changed:     string(o.Changed),
		Settle:      *cmp.Or(o.Settle, new(DefaultIngestSettle)),
		MergeSchema: o.MergeSchema,
		Drop:        o.Drop,
		PartitionBy: o.PartitionBy,
		Types:       map[string]schema.Type{},
		BatchSize:   cmp.Or(o.BatchSize, DefaultIngestBatchSize),
		TargetSize:  o.TargetSize,
		MaxRows:     o.MaxRecordsPerFile,
		Codec:       string(o.Codec),
		Memory:      cmp.Or(o.Memory, rewrite.DefaultMemory),
		TempDir:     o.TempDir,
		DryRun:      o.DryRun,
		Progress:    Ingesting.reportTo(o.Progress),
		Log:         o.Log,
	}
	if err := o.check(); err != nil {
		return request, err
	}
	if err := o.applyTo(&request); err != nil {
		return request, err
	}
	for column, name := range o.Types {
		parsed, err := scalar.ParseType(name)
		if err != nil {
			return request, err
		}
		request.Types[column] = parsed
	}
	if o.Codec != "" {
		if _, err := codec.Parse(string(o.Codec)); err != nil {
			return request, err
		}
	}
	return request, nil
}

func (o *IngestOptions) check() error {
	for _, pattern := range slices.Concat(o.Include, o.Exclude) {
		if !doublestar.ValidatePattern(pattern) {
			return failure.Usagef("%q is not a glob; write one like *.json or 2024/**/*.csv", pattern)
		}
	}
	switch {
	case o.Watch && o.DryRun:
		return failure.Usagef("give --watch or --dry-run, not both")
	case o.Every != 0 && !o.Watch:
		return failure.Usagef("--every needs --watch")
	case o.Every < 0 || o.MaxRecordsPerFile < 0 || o.BatchSize < 0 || o.HeaderLine < 0:
		return failure.Usagef("--every, --max-records-per-file, --batch-size and --header-line cannot be negative")
	}
	return cmp.Or(
		units.CheckFileSize("the target size", o.TargetSize),
		units.CheckMemory(o.Memory),
		oneOf("--changed", o.Changed, HandlingSkip, HandlingLoad),
		oneOf("--format", o.Format, FormatJSON, FormatCSV, FormatParquet),
		oneOf("--totals", o.Totals, HandlingSkip, HandlingLoad),
		oneOf("--decimal", o.Decimal, DecimalPoint, DecimalComma),
		oneOf("--date-order", o.DateOrder, DayMonthYear, MonthDayYear, YearMonthDay),
		oneOf("--calendar", o.Calendar, LegacyCalendar, ProlepticCalendar),
		oneOf("--epoch", o.Epoch, EpochSeconds, EpochMillis, EpochMicros, EpochNanos),
	)
}

// oneOf checks that a choice, if it is made, is a known one.
func oneOf[Choice ~string](flag string, value Choice, choices ...Choice) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return failure.Usagef("%s cannot be %q; give %s", flag, value, strings.Join(names, " or "))
}

func (r *Reading) applyTo(request *ingest.Options) (err error) {
	request.Format = ingest.Format(r.Format)
	request.Records = r.Records
	request.Calendar = string(r.Calendar)
	request.CSV = record.CSVOptions{
		HeaderLine: r.HeaderLine,
		Columns:    r.Columns,
		Nulls:      r.Nulls,
		Totals:     string(r.Totals),
	}
	request.Values = scalar.Options{DateOrder: string(r.DateOrder), Epoch: epochUnits[r.Epoch], Coerce: r.Coerce}
	if r.Decimal != "" {
		request.Values.Decimal = r.Decimal[0]
	}
	switch {
	case r.Delimiter == "tab" || r.Delimiter == `\t`:
		request.CSV.Separator = '\t'
	case len(r.Delimiter) > 1 || strings.ContainsAny(r.Delimiter, "\"\r\n"):
		return failure.Usagef("--delimiter cannot be %q; give one ASCII character, or tab", r.Delimiter)
	case r.Delimiter != "":
		request.CSV.Separator = r.Delimiter[0]
	}
	if err := r.applyQuoting(&request.CSV); err != nil {
		return err
	}
	if r.TimeZone != "" {
		request.Values.Zone, err = time.LoadLocation(r.TimeZone)
		if err != nil {
			return failure.Usagef("--timezone cannot be %q; give a name such as UTC or Europe/Berlin", r.TimeZone)
		}
	}
	request.Encoding, err = htmlindex.Get(cmp.Or(r.Encoding, "utf-8"))
	if err != nil {
		return failure.Usagef("--encoding cannot be %q; give a name such as windows-1252, utf-16le or shift_jis",
			r.Encoding)
	}
	if request.Encoding == unicode.UTF8 {
		request.Encoding = encoding.Nop // Its decoder would replace bad bytes, which readers must see to report.
	}
	return nil
}

func (r *Reading) applyQuoting(csv *record.CSVOptions) (err error) {
	csv.Unquoted = r.Quote == "none"
	if csv.Unquoted && r.Escape != "" {
		return failure.Usagef("--escape applies within quotes, so it cannot go with --quote none")
	}
	if csv.Unquoted {
		return nil
	}
	csv.Quote, err = quotingCharacter("--quote", r.Quote, csv.Separator)
	if err != nil {
		return err
	}
	csv.Escape, err = quotingCharacter("--escape", r.Escape, csv.Separator)
	return err
}

func quotingCharacter(flag, text string, separator byte) (byte, error) {
	if text == "" {
		return 0, nil
	}
	if len(text) > 1 || text[0] <= ' ' || text[0] > '~' || text[0] == separator {
		return 0, failure.Usagef("%s cannot be %q; give one ASCII character that is not the delimiter", flag, text)
	}
	return text[0], nil
}
