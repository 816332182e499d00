package main

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/sql/syntax"
)

func init() { register(newSQLCommand) }

func newSQLCommand(a *app) *cobra.Command {
	var options desilt.SQLOptions
	cmd := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Run the OPTIMIZE, VACUUM or CALL that you already have",
		Long: `Run a statement, or a script with semicolons between statements. Read it from stdin if it is "-".

  OPTIMIZE t [FULL] [WHERE condition] [ZORDER BY (columns)]
  VACUUM t [RETAIN n HOURS] [DRY RUN]
  ANALYZE TABLE t
  DESCRIBE DETAIL t
  DESCRIBE HISTORY t [LIMIT n]
  ALTER TABLE t SET TBLPROPERTIES (key = value, ...)
  ALTER TABLE t CLUSTER BY (columns) | CLUSTER BY NONE | WRITE ORDERED BY columns | WRITE UNORDERED
  ALTER TABLE t ADD | DROP PARTITION FIELD field | REPLACE PARTITION FIELD field WITH field
  CALL catalog.system.rewrite_data_files | rewrite_manifests | expire_snapshots | remove_orphan_files (...)
  USE [CATALOG | SCHEMA] name

A table is delta.` + "`path`" + `, 'path', [catalog.]schema.table, or a name from the configuration file.`,
		Example: `  desilt sql "OPTIMIZE 's3://lake/sales' WHERE sale_date >= '2026-01-01' ZORDER BY (customer_id)"
  desilt sql "CALL prod.system.expire_snapshots(table => 'shop.sales', retain_last => 10)"
  desilt sql - < nightly.sql`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := args[0]
			if text == "-" {
				piped, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), syntax.MaxLength+1))
				if err != nil {
					return err
				}
				text = string(piped)
			}
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = limitMemory(options.Resources, meter.report)
			options.Warn = a.warn
			result, err := desilt.SQL(cmd.Context(), text, options)
			meter.stop()
			return a.showStatement(result, err)
		},
	}
	resourceFlags(cmd, &options.Resources)
	shortRetentionFlag(cmd, &options.AllowShortRetention)
	unknownFilesFlag(cmd, &options.UnknownFiles)
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func (a *app) showStatement(result desilt.SQLResult, err error) error {
	switch r := result.(type) {
	case *desilt.ScriptResult:
		return a.showScript(r, err)
	case *desilt.CompactResult:
		return a.showCompaction(r, err)
	case *desilt.VacuumResult:
		return show(a, r, err, printVacuum)
	case *desilt.AnalyzeResult:
		return show(a, r, err, printAnalysis)
	case *desilt.DetailResult:
		return show(a, r, err, printDetail)
	case *desilt.HistoryResult:
		return show(a, r, err, printHistory)
	case *desilt.PropertiesResult:
		return show(a, r, err, printProperties)
	case *desilt.LayoutResult:
		a.warn(r.Warnings)
		return show(a, r, err, printLayout)
	case *desilt.ManifestsResult:
		return show(a, r, err, printManifests)
	}
	return err
}

func printDetail(p *page, r *desilt.DetailResult) {
	rows := [][]string{
		{"format", r.Format},
		{"id", r.ID},
		{"location", r.Location},
		{"version", r.Version},
		{"created", formatTime(r.Created)},
		{"modified", formatTime(r.Modified)},
		{"partition columns", strings.Join(r.PartitionColumns, ", ")},
		{"order", r.Order},
		{
			"files",
			units.FormatCount(r.Files),
		},
		{"size", units.FormatSize(r.Bytes)},
		{"features", strings.Join(r.Features, ", ")},
	}
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		rows = append(rows, []string{key, r.Properties[key]})
	}
	rows = slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
	p.table([]string{"table", r.Table}, rows)
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func printHistory(p *page, r *desilt.HistoryResult) {
	rows := make([][]string, len(r.History))
	for i, c := range r.History {
		rows[i] = []string{
			c.Version,
			formatTime(c.Time),
			c.Operation,
			units.FormatCount(c.FilesAdded),
			units.FormatCount(c.FilesRemoved),
			c.Engine,
		}
	}
	p.table([]string{">VERSION", "TIME", "OPERATION", ">ADDED", ">REMOVED", "ENGINE"}, rows)
}

func printProperties(p *page, r *desilt.PropertiesResult) {
	verb := "Set"
	if r.DryRun {
		verb = "Would set"
	}
	for _, key := range slices.Sorted(maps.Keys(r.Properties)) {
		p.line("%s %s = %s on %s.", verb, key, r.Properties[key], r.Table)
	}
}

func printLayout(p *page, r *desilt.LayoutResult) {
	verb := "has"
	if r.DryRun {
		verb = "would have"
	}
	partitions := cmp.Or(strings.Join(r.PartitionBy, ", "), "none")
	p.line("%s %s the partitions %s and the order %s.", r.Table, verb, partitions, cmp.Or(r.Order, "none"))
	p.styled(p.faint, "Existing files stay as they are until desilt compact rewrites them.")
}

func printManifests(p *page, r *desilt.ManifestsResult) {
	manifests := units.Plural(r.Rewritten, "manifest")
	switch {
	case r.Rewritten == 0:
		p.line("The manifests of %s need no rewriting.", r.Table)
	case r.DryRun:
		p.line("Would rewrite %s of %s.", manifests, r.Table)
	default:
		p.styled(p.good, "Rewrote %s of %s into %s.", manifests, r.Table, units.FormatCount(r.Added))
	}
}
