package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/auto"
)

func init() { register(newAutoCommand) }

func newAutoCommand(a *app) *cobra.Command {
	options := desilt.AutoOptions{
		MaxSmallFiles: new(auto.DefaultMaxSmallFiles),
		SettleAfter:   new(auto.DefaultSettleAfter),
	}
	var skip []string
	cmd := &cobra.Command{
		Use:   "auto ROOT...",
		Short: "Do all maintenance that pays, unattended",
		Long: `Watch every table under the roots, and compact, cluster, checkpoint, analyze and
vacuum each when that pays. It runs until it is stopped, or with --once for one
cycle. Roots and rules may also come from the configuration file.`,
		Example: `  desilt auto s3://lake --dry-run
  desilt auto s3://lake prod --once --budget 20GB
  desilt auto s3://lake --exclude 'tmp_*' --listen 9464`,
		RunE: func(cmd *cobra.Command, roots []string) error {
			// The help shows these defaults, but only a flag that is given overrides the configuration file.
			if !cmd.Flags().Changed("max-small-files") {
				options.MaxSmallFiles = nil
			}
			if !cmd.Flags().Changed("settle-after") {
				options.SettleAfter = nil
			}
			for _, action := range skip {
				options.Skip = append(options.Skip, desilt.Action(action))
			}
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = meter.report
			if !options.Once && !options.DryRun {
				options.Progress = nil
				options.Decided = a.logDecision
				options.Listening = func(url string) { a.logf("listening on %s", url) }
			}
			result, err := desilt.Auto(cmd.Context(), roots, options)
			meter.stop()
			return show(a, result, err, printAuto)
		},
	}
	autoFlags(cmd, &options, &skip)
	resourceFlags(cmd, &options.Resources)
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func autoFlags(cmd *cobra.Command, o *desilt.AutoOptions, skip *[]string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.Once, "once", false, "do one cycle and exit")
	durationFlag(cmd, &o.Every, "every", "the pause between cycles (default 1m)")
	flags.Var(&o.Budget, "budget",
		"the most to rewrite in a cycle, like 20GB, 10m or 20GB,10m (default: 10m, or none with --once)")
	flags.StringVar(&o.Listen, "listen", "",
		"serve metrics, a health check and the report on this `[host:]port` (default host: 127.0.0.1)")
	flags.StringVar(&o.MetricsFile, "metrics-file", "", "with --once, write the metrics to this `file` for Prometheus")
	flags.StringArrayVar(&o.Include, "include", nil, "only tables that match this `pattern`; may be repeated")
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "leave out tables that match this `pattern`; may be repeated")
	flags.StringSliceVar(skip, "skip", nil, "never do these `actions`: compact, cluster, checkpoint, analyze, vacuum")
	flags.StringArrayVar(&o.InPlace, "in-place", nil,
		"swap the files of this plain `folder`, which is not atomic for readers; may be repeated")
	flags.IntVar(o.MaxSmallFiles, "max-small-files", *o.MaxSmallFiles,
		"how many small `files` a partition may have while it is written")
	durationFlag(cmd, o.SettleAfter, "settle-after",
		"how long a partition is quiet before all its small files are merged")
	flags.StringVar(&o.Where, "where", "", "compact only partitions that match this SQL `condition`")
	flags.BoolVar(&o.BesideMerges, "beside-merges", false,
		"commit at any time, though that can fail a MERGE, UPDATE or DELETE that is running")
}

// logDecision is a service's log. Failures show even with --quiet.
func (a *app) logDecision(d desilt.Decision) {
	if a.quiet && d.Retry.IsZero() {
		return
	}
	if a.json {
		_ = json.NewEncoder(a.stderr).Encode(d) // There is nowhere else to say that stderr failed.
		return
	}
	line := fmt.Sprintf("%s %s: %s %s: %s", d.Time.Format(time.RFC3339), d.Table, d.Action, d.Outcome, d.Explain())
	if !d.Retry.IsZero() {
		line += "; next try in " + units.FormatDuration(d.Retry.Sub(d.Time))
	}
	for _, note := range d.Notes {
		line += "; note: " + note
	}
	fmt.Fprintln(a.stderr, printable(line))
}

func printAuto(p *page, r *desilt.AutoResult) {
	for i, d := range r.Decisions {
		if i == 0 || d.Table != r.Decisions[i-1].Table {
			p.styled(p.bold, "%s", d.Table)
		}
		printDecision(p, &d)
	}
	total := fmt.Sprintf("%s into %s, %s analyzed, %s deleted (%s), %s",
		formatFiles(r.FilesRemoved, r.BytesRemoved), units.FormatCount(r.FilesAdded),
		units.FormatCount(r.FilesAnalyzed),
		units.FormatCount(r.FilesDeleted), units.FormatSize(r.BytesDeleted),
		units.Plural(r.Checkpoints, "checkpoint"))
	tables := units.Plural(r.Tables, "table")
	switch {
	case r.Work == desilt.Work{}:
		p.line("No change to %s.", tables)
	case r.DryRun:
		p.line("Planned for %s: %s.", tables, total)
	default:
		p.styled(p.good, "Done for %s: %s.", tables, total)
	}
	printRequests(p, r.Requests)
}

func printDecision(p *page, d *desilt.Decision) {
	style := p.plain
	switch d.Outcome {
	case desilt.OutcomeDone:
		style = p.good
	case desilt.OutcomeNeedless, desilt.OutcomeSkipped:
		style = p.faint
	case desilt.OutcomeLost, desilt.OutcomeRefused, desilt.OutcomeFailed:
		style = p.warn
	}
	p.styled(style, "  %-10s  %-8s  %s", d.Action, d.Outcome, d.Explain())
	if d.Outcome == desilt.OutcomePlanned && len(d.Tasks) > 1 {
		for _, task := range d.Tasks {
			p.styled(p.faint, "    %s: %s into %d; %s", cmp.Or(task.Partition, "(whole table)"),
				formatFiles(task.Files, task.Bytes), task.Outputs, task.Reason)
		}
	}
	for _, note := range d.Notes {
		p.line("    Note: %s", note)
	}
}
