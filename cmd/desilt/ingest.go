package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

func init() { register(newIngestCommand) }

func newIngestCommand(a *app) *cobra.Command {
	options := desilt.IngestOptions{
		Settle:    new(desilt.DefaultIngestSettle),
		BatchSize: desilt.DefaultIngestBatchSize,
		Types:     map[string]string{},
	}
	cmd := &cobra.Command{
		Use:   "ingest SOURCE TABLE",
		Short: "Load landing files as right-sized ones, exactly once",
		Long: `Load the JSON, CSV and Parquet files under SOURCE that TABLE has not taken in yet,
as one right-sized file for each partition. A missing table is created. The source
files stay where they are, and running again, or twice at once, is safe.`,
		Example: "  desilt ingest landing/ lake/events --partition-by day\n" +
			"  desilt ingest s3://landing/events prod.web.events --watch --every 5m --rejects s3://landing/rejects",
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			meter := a.newProgressMeter()
			options.Access = a.access
			limitIngestHeap(options.Memory)
			if options.Watch {
				options.Log = func(message string) { a.logf("%s", message) }
			} else {
				options.Progress = meter.report
			}
			result, err := desilt.Ingest(cmd.Context(), args[0], args[1], options)
			meter.stop()
			return show(a, result, err, printIngest)
		},
	}
	cmd.Flags().SortFlags = false
	ingestTableFlags(cmd, &options)
	ingestSourceFlags(cmd, &options)
	readingFlags(cmd, &options.Reading)
	resourceFlags(cmd, &options.Resources)
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func ingestTableFlags(cmd *cobra.Command, o *desilt.IngestOptions) {
	flags := cmd.Flags()
	flags.Func(
		"partition-by",
		"partition a new table by these `columns`, or by periods such as day(ts) in Delta and Iceberg; "+
			"only Iceberg takes bucket(16, id)",
		func(text string) error {
			o.PartitionBy = append(o.PartitionBy, splitOutsideBrackets(text)...)
			return nil
		},
	)
	flags.BoolVar(&o.MergeSchema, "merge-schema", false, "add new fields to the table")
	flags.StringSliceVar(&o.Drop, "drop", nil, "leave these `fields` out")
	flags.Func("type", "give new columns these `types`, as in zip=string,price=decimal(10,2)", func(text string) error {
		for _, pair := range splitOutsideBrackets(text) {
			column, name, found := strings.Cut(pair, "=")
			if !found {
				return errors.New("write it as COLUMN=TYPE")
			}
			o.Types[column] = name
		}
		return nil
	})
	flags.StringVar(&o.Rejects, "rejects", "", "set bad records aside in this `folder`, and load the rest")
	sizeFlag(cmd, &o.TargetSize, "target-size", "size of new files (default: the table's own, or 256MB)")
	flags.Int64Var(&o.MaxRecordsPerFile, "max-records-per-file", 0, "the most `rows` in a new file")
	flags.StringVar((*string)(&o.Codec), "codec", "", "compression of new files (default: the table's own, or snappy)")
}

func ingestSourceFlags(cmd *cobra.Command, o *desilt.IngestOptions) {
	flags := cmd.Flags()
	flags.BoolVar(&o.Watch, "watch", false, "keep loading new files until stopped")
	durationFlag(cmd, &o.Every, "every", "with --watch, the time between commits (default 5m)")
	sizeFlag(cmd, &o.BatchSize, "batch-size",
		"the most source data in one commit; with --watch, so much is committed early")
	flags.StringArrayVar(&o.Include, "include", nil, "load only files that match this `glob`; may be repeated")
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "leave out files that match this `glob`; may be repeated")
	durationFlag(cmd, o.Settle, "settle", "how long a file on a disk must have stood still; 0s takes CSV without a last line end")
	flags.StringVar((*string)(&o.Changed), "changed", "",
		"`skip|load` files that were rewritten after they were loaded (default: refuse)")
	flags.StringVar(&o.SourceName, "source-name", "",
		"know the source's folder by this `name`, so that it can move (default: its location)")
}

func readingFlags(cmd *cobra.Command, r *desilt.Reading) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&r.Format), "format", "", "read every file as `json|csv|parquet`")
	flags.StringVar(&r.Encoding, "encoding", "", "`encoding` of text without a byte-order mark (default utf-8)")
	flags.StringVar(&r.Delimiter, "delimiter", "", "the `character` between CSV cells, or tab")
	flags.StringVar(&r.Quote, "quote", "", "the `character` around CSV cells, or none if quotes are text")
	flags.StringVar(&r.Escape, "escape", "", "the `character` before a quote within a quoted cell, such as \\")
	flags.StringVar(&r.Records, "records", "", "take the rows from this `path` within each JSON object, such as Records")
	flags.IntVar(&r.HeaderLine, "header-line", 0, "the `line` of the CSV header")
	flags.StringSliceVar(&r.Columns, "columns", nil, "the `names` of the columns of CSV files without a header")
	flags.StringArrayVar(&r.Nulls, "null", nil,
		"a CSV `cell` that means null, in place of the empty one; may be repeated")
	flags.StringVar((*string)(&r.Totals), "totals", "", "`skip|load` a last CSV row that looks like a total")
	flags.StringVar((*string)(&r.Decimal), "decimal", "", "the decimal `mark`, . or ,")
	flags.StringVar((*string)(&r.DateOrder), "date-order", "", "read dates such as 01/02/2024 as `dmy|mdy|ymd`")
	flags.StringVar(&r.TimeZone, "timezone", "", "the `zone` of times that name none, such as UTC or Europe/Berlin")
	flags.StringVar((*string)(&r.Calendar), "calendar", "", "the `legacy|proleptic` calendar of Parquet that names none")
	flags.StringVar((*string)(&r.Epoch), "epoch", "", "read numbers in time columns as `s|ms|us|ns` since 1970")
	flags.BoolVar(&r.Coerce, "coerce", false, "round values that do not fit their column, and drop leading zeros")
}

// splitOutsideBrackets splits a list at its commas, but not at those in bucket(16, id) or decimal(10,2).
func splitOutsideBrackets(text string) []string {
	var parts []string
	for part := range strings.SplitSeq(text, ",") {
		last := len(parts) - 1
		inBrackets := last >= 0 && strings.Count(parts[last], "(") > strings.Count(parts[last], ")")
		if inBrackets {
			parts[last] += "," + part
		} else {
			parts = append(parts, strings.TrimSpace(part))
		}
	}
	return parts
}

func printIngest(p *page, r *desilt.IngestResult) {
	for _, path := range r.Sources {
		p.line("%s", path)
	}
	loaded := units.Plural(
		r.Rows, "row",
	) + " from " + units.Plural(
		r.FilesRead, "file",
	) + " (" + units.FormatSize(
		r.BytesRead,
	) + ")"
	switch {
	case r.FilesRead == 0:
		p.line("Nothing new for %s.", r.Table)
	case r.DryRun:
		p.line("Would load %s into %s.", loaded, r.Table)
	default:
		p.styled(p.good, "Loaded %s into %s as %s.", loaded, r.Table, formatFiles(r.FilesAdded, r.BytesAdded))
	}
	if len(r.ColumnsAdded) > 0 {
		var rows [][]string
		for _, column := range r.ColumnsAdded {
			rows = append(rows, []string{column.Name, column.Type})
		}
		p.table([]string{"New column", "Type"}, rows)
	}
	if r.FilesCompacted > 0 {
		p.line("Compacted %s, as the table asks.", units.Plural(r.FilesCompacted, "small file"))
	}
	printLeftOut(p, r)
	printRequests(p, r.Requests)
}

func printLeftOut(p *page, r *desilt.IngestResult) {
	if r.Rejected > 0 && r.DryRun {
		p.styled(p.warn, "Would set aside %s.", units.Plural(r.Rejected, "bad record"))
	} else if r.Rejected > 0 {
		p.styled(p.warn, "Set aside %s in %s.", units.Plural(r.Rejected, "bad record"), strings.Join(r.Rejects, ", "))
	}
	if len(r.Waiting) > 0 {
		p.styled(p.warn, "Left for the next run, as still being written: %s, such as %s.",
			units.Plural(len(r.Waiting), "file"), r.Waiting[0])
	}
	if r.FilesMoved > 0 {
		p.line("Recognised %s as moved or compressed since loading.", units.Plural(r.FilesMoved, "file"))
	}
	if r.Uncommitted > 0 {
		p.line("Left out %s that the writer has not committed.", units.Plural(r.Uncommitted, "file"))
	}
	if len(r.Ignored) > 0 {
		p.styled(p.warn, "Left alone as prose, not data: %s, such as %s.", units.Plural(len(r.Ignored), "file"),
			r.Ignored[0])
	}
	if len(r.Changed) > 0 {
		p.styled(p.warn, "Skipped as rewritten since loading: %s, such as %s.", units.Plural(len(r.Changed), "file"),
			r.Changed[0])
	}
	for _, warning := range r.Warnings {
		p.styled(p.warn, "%s", warning)
	}
}
