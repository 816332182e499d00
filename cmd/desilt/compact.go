package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

func init() { register(newCompactCommand) }

func newCompactCommand(a *app) *cobra.Command {
	var options desilt.CompactOptions
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge small files into right-sized ones",
		Long: `Merge small files, purge deleted rows and, on request, put rows in order. No row
changes, other writers may go on, and a second run has nothing to do.`,
		Example: `  desilt compact s3://lake/sales --dry-run
  desilt compact s3://lake/sales --where "sale_date >= date_sub(current_date(), 7)"
  desilt compact prod.shop.sales --zorder customer_id,sku
  desilt compact s3://lake/sales --partition-by "month(sale_date)" --dry-run
  desilt compact /data/plain_parquet --out /data/compacted`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = limitMemory(options.Resources, meter.report)
			options.Warn = a.warn
			result, err := desilt.Compact(cmd.Context(), args[0], options)
			meter.stop()
			return a.showCompaction(result, err)
		},
	}
	selectionFlags(cmd, &options.Selection)
	arrangementFlags(cmd, &options)
	cmd.Flags().BoolVar(&options.BetweenMerges, "between-merges", false,
		"commit only just after a writer's MERGE, UPDATE or DELETE, so that none of those fails")
	resourceFlags(cmd, &options.Resources)
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func selectionFlags(cmd *cobra.Command, s *desilt.Selection) {
	flags := cmd.Flags()
	flags.StringVar(&s.Where, "where", "", "only partitions that match this SQL `condition`")
	sizeFlag(cmd, &s.TargetSize, "target-size",
		"size of new files (default: the table's setting, or chosen from its size and history)")
	flags.StringVar(&s.Sort, "sort", "",
		"sort by these `columns`, each with ASC, DESC or NULLS FIRST/LAST; auto picks what compresses best")
	flags.StringVar(&s.ZOrder, "zorder", "", "Z-order by these `columns`")
	flags.StringVar((*string)(&s.Codec), "codec", "",
		"compress with this `codec`, such as snappy or zstd (default: the table's, or the inputs')")
	flags.BoolVar(&s.Full, "full", false, "rewrite every selected file")
	flags.StringVar(&s.Out, "out", "", "for a plain folder: write a compacted copy to this `folder`")
	flags.BoolVar(&s.InPlace, "in-place", false, "for a plain folder: swap its files, which is not atomic for readers")
	flags.BoolVar(&s.NoUndo, "no-undo", false, "with --in-place: delete the old files at once, and not after 7 days")
}

func arrangementFlags(cmd *cobra.Command, o *desilt.CompactOptions) {
	flags := cmd.Flags()
	flags.Func("partition-by", "move the rows into partitions by these `columns`, such as month(sale_date), or none",
		func(text string) error {
			o.PartitionBy = append(o.PartitionBy, splitOutsideBrackets(text)...)
			return nil
		})
	flags.Func("cluster-by", "record these `columns` as the clustering or sort order, and apply it; or none",
		func(text string) error {
			o.ClusterBy = text
			if text == "" {
				return errors.New("it names no column")
			}
			return nil
		})
	flags.BoolVar(&o.OverwritesChecked, "overwrites-checked", false,
		"change partitions although the history shows a job that overwrites by partition, since none does any more")
}

func resourceFlags(cmd *cobra.Command, r *desilt.Resources) {
	sizeFlag(cmd, &r.Memory, "memory", "memory for rewriting; sorts spill beyond it (default 1GB)")
	cmd.Flags().StringVar(&r.TempDir, "temp-dir", "", "`folder` that sorts spill to (default: the system's)")
}

// showCompaction puts warnings on stderr, where they are seen with --json and --quiet too.
func (a *app) showCompaction(result *desilt.CompactResult, err error) error {
	if result != nil {
		a.warn(result.Warnings)
	}
	return show(a, result, err, func(p *page, r *desilt.CompactResult) {
		if err == nil || r.Commits > 0 {
			printCompaction(p, r)
		}
	})
}

// warn prints each warning once, though it may come both before the work and in the result.
func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		if slices.Contains(a.warned, warning) {
			continue
		}
		a.warned = append(a.warned, warning)
		fmt.Fprintln(a.stderr, "desilt: warning:", printable(warning))
	}
}

func printCompaction(p *page, r *desilt.CompactResult) {
	printTasks(p, r.Tasks)
	removed := formatFiles(r.FilesRemoved, r.BytesRemoved)
	switch {
	case r.FilesRemoved == 0 && r.Commits > 0:
		p.line("Recorded the new layout of %s, and no file needed a rewrite.", r.Table)
	case r.FilesRemoved == 0:
		p.line("Nothing to compact in %s.", r.Table)
	case r.DryRun:
		p.line("Would compact %s of %s into about %s.", removed, r.Table, units.FormatCount(r.FilesAdded))
	default:
		p.styled(p.good, "Compacted %s into %s (%s) in %s.", removed, units.FormatCount(r.FilesAdded),
			units.FormatSize(r.BytesAdded), formatSeconds(r.Seconds))
		p.line("Rewrote %s of %s, now at version %s.", units.Plural(r.Rows, "row"), r.Table, r.Version)
	}
	p.styled(p.faint, "Target size %s: %s.", units.FormatSize(r.Target.Size), r.Target.Reason)
	if len(r.ChosenOrders) > 0 {
		p.styled(p.faint, "Order chosen for compression: %s.", strings.Join(r.ChosenOrders, "; "))
	} else if r.Order != "" {
		p.styled(p.faint, "Order: %s.", r.Order)
	}
	printOrderEffects(p, r.Lookups)
	if r.TasksDoneBefore > 0 {
		p.line("Already committed: %s.", units.Plural(r.TasksDoneBefore, "task"))
	}
	printNotes(p, r.Notes)
	printRequests(p, r.Requests)
}

func printTasks(p *page, tasks []desilt.TaskSummary) {
	if len(tasks) == 0 {
		return
	}
	rows := make([][]string, len(tasks))
	for i, task := range tasks {
		if task.Partition == "" {
			task.Partition = "(whole table)"
		}
		rows[i] = []string{
			task.Partition,
			units.FormatCount(task.Files),
			units.FormatSize(task.Bytes),
			units.FormatCount(task.Outputs),
			task.Reason,
		}
	}
	p.table([]string{"PARTITION", ">FILES", ">SIZE", ">INTO", "WHY"}, rows)
	p.line("")
}
