package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
)

func init() { register(newHealthCommand) }

func newHealthCommand(a *app) *cobra.Command {
	var options desilt.HealthOptions
	var html string
	var check, all bool
	cmd := &cobra.Command{
		Use:   "health ROOT...",
		Short: "Rank tables by what their small files cost readers",
		Long: "Find every table under the roots and rank them, worst first, from metadata alone. " +
			"A root is a table, a folder or a catalog.",
		Example: `  desilt health s3://lake --why 5 --html lake.html
  desilt health s3://lake/sales --partitions --where "day >= date_sub(current_date(), 7)"
  desilt health s3://lake --check`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.Partitions, "partitions", false, "list every partition, worst first")
	flags.StringVar(&options.Where, "where", "", "measure only the partitions that meet this SQL `condition`")
	flags.StringArrayVar(&options.Exclude, "exclude", nil, "leave out tables that match this `pattern`; may be repeated")
	flags.BoolVar(&all, "all", false, "give each healthy table a line of its own")
	flags.IntVar(&options.Why, "why", 0, "explain the worst `N` tables")
	flags.StringVar(&html, "html", "", "write a self-contained page to this `file`")
	flags.BoolVar(&check, "check", false, "exit with 6 if there is any alert")
	flags.StringSliceVar(&options.Lookups, "lookup", nil,
		"say how much a search for one value of these `columns` must read")
	flags.StringArrayVar(&options.Queries, "queries", nil,
		"recommend an order for the queries in this `file` of SQL or Spark event log; may be repeated")
	flags.StringVar(&options.Capacity, "capacity", "",
		"give the headroom under Direct Lake's limits on this Fabric `size`, such as F64")
	flags.BoolVar(&options.Deep, "deep", false, "measure what vacuum would free on tables of over 100,000 files too")
	sizeFlag(cmd, &options.TargetSize, "target-size",
		"file size that compaction would aim at (default: as compact chooses)")
	sparkFlags(cmd, &options.Cores, &options.Spark)
	readThresholds := thresholdFlags(cmd, &options.Thresholds)
	cmd.RunE = func(cmd *cobra.Command, roots []string) error {
		readThresholds()
		// With a tiny heap, the garbage collector would run after every few small tables. The ballast makes the heap
		// look larger, and takes no memory because it is never touched.
		ballast := make([]byte, 24*units.MB)
		defer runtime.KeepAlive(ballast)
		meter := a.newProgressMeter()
		options.Access = a.access
		options.Progress = meter.report
		options.Page = html != ""
		result, err := desilt.Health(cmd.Context(), roots, options)
		meter.stop()
		if result != nil && check {
			err = cmp.Or(checkAlerts(result), err)
		}
		if result != nil && html != "" {
			err = cmp.Or(a.writePage(html, result), err)
		}
		return show(a, result, err, func(p *page, r *desilt.HealthResult) { printHealth(p, r, all) })
	}
	return cmd
}

// thresholdFlags returns a function that sets those thresholds whose flags were given.
func thresholdFlags(cmd *cobra.Command, into *desilt.Thresholds) func() {
	given := health.DefaultThresholds()
	sizeFlag(cmd, (*int64)(&given.SmallFile), "small-file",
		"a file under this is small; alert if a large table averages less")
	sizeFlag(cmd, (*int64)(&given.LargeTable), "large-table", "a table over this is large")
	cmd.Flags().Int64Var(&given.PartitionFiles, "partition-files", given.PartitionFiles,
		"alert on a partition with more files")
	sizeFlag(cmd, (*int64)(&given.PartitionedTable), "partitioned-table", "alert on a partitioned table under this")
	ifGiven := func(name string, value int64) *int64 {
		if !cmd.Flags().Changed(name) {
			return nil
		}
		return &value
	}
	return func() {
		*into = desilt.Thresholds{
			SmallFile:        ifGiven("small-file", int64(given.SmallFile)),
			LargeTable:       ifGiven("large-table", int64(given.LargeTable)),
			PartitionFiles:   ifGiven("partition-files", given.PartitionFiles),
			PartitionedTable: ifGiven("partitioned-table", int64(given.PartitionedTable)),
		}
	}
}

func sparkFlags(cmd *cobra.Command, cores *int64, settings *map[string]string) {
	cmd.Flags().Int64Var(cores, "cores", 0, "cores of the Spark cluster (default 8)")
	cmd.Flags().Var((*settingsFlag)(settings), "conf", "a Spark setting; may be repeated")
}

func checkAlerts(result *desilt.HealthResult) error {
	alerted := 0
	for _, t := range result.Tables {
		if len(t.Alerts) > 0 {
			alerted++
		}
	}
	if alerted == 0 {
		return nil
	}
	return fmt.Errorf("%w on %d of %s", errAlert, alerted, units.Plural(len(result.Tables), "table"))
}

func (a *app) writePage(path string, result interface{ WriteHTML(io.Writer) error }) error {
	var html bytes.Buffer
	if err := result.WriteHTML(&html); err != nil {
		return err
	}
	if err := os.WriteFile(path, html.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write the page: %w; give --html a file in a folder that you can write to", err)
	}
	a.logf("wrote %s", path)
	return nil
}
