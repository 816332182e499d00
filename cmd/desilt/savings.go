package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/savings"
)

func init() { register(newSavingsCommand) }

func newSavingsCommand(a *app) *cobra.Command {
	prices := desilt.DefaultPrices()
	options := desilt.SavingsOptions{Since: desilt.DefaultSavingsPeriod, Prices: &prices}
	var html string
	cmd := &cobra.Command{
		Use:   "savings ROOT...",
		Short: "Show what compaction did, and what it saves",
		Long: `Read Desilt's own commits from every table under the roots, and estimate the read
tasks, requests, storage and money that they save. It changes nothing.`,
		Example: `  desilt savings s3://lake --html savings.html
  desilt savings s3://lake --since 7d --scans-per-day 100`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, roots []string) error {
			options.Access = a.access
			result, err := desilt.Savings(cmd.Context(), roots, options)
			if result != nil && html != "" {
				err = cmp.Or(a.writePage(html, result), err)
			}
			return show(a, result, err, printSavings)
		},
	}
	flags := cmd.Flags()
	durationFlag(cmd, &options.Since, "since", "how far to look back")
	flags.StringVar(&html, "html", "", "draw files over time in a self-contained page in this `file`")
	flags.Float64Var(&prices.ScansPerDay, "scans-per-day", prices.ScansPerDay, "how `often` each table is read in full")
	flags.Float64Var(&prices.MillionRequests, "price-requests", prices.MillionRequests, "`dollars` for a million GETs")
	flags.Float64Var(&prices.GBMonth, "price-storage", prices.GBMonth, "`dollars` for a GB-month")
	flags.Float64Var(&prices.CoreHour, "price-compute", prices.CoreHour, "`dollars` for a core-hour")
	sparkFlags(cmd, &options.Cores, &options.Spark)
	return cmd
}

func printSavings(p *page, r *desilt.SavingsResult) {
	since := r.Since.Format(time.DateOnly)
	printTableSavings(p, r.Tables)
	for _, failed := range r.Failures {
		p.styled(p.warn, "%s could not be read: %s", failed.Table, failed.Error)
	}
	if r.Runs == 0 {
		p.line("No compaction by Desilt in %s since %s.", units.Plural(len(r.Tables), "table"), since)
		return
	}
	work := savings.Work(r.CompactionWork)
	p.styled(p.good, "Since %s, %s. Rewriting %s took %s.", since, work.Describe(),
		units.FormatSize(r.BytesRewritten), formatSeconds(r.Seconds))
	if r.RunsUntimed > 0 {
		p.line("The time leaves out %s that did not record it.", units.Plural(r.RunsUntimed, "compaction"))
	}
	saved := savings.Estimates(r.Estimates)
	p.line("Each full scan %s. After vacuum, storage %s.", saved.DescribeScan(), saved.DescribeStorage())
	p.line("That %s a month, for %s spent.", saved.DescribeMoney(), savings.DescribeDollars(saved.DollarsSpent))
	p.prose(p.faint, "", `Tasks and requests are for one full scan. "About" and ~ mark estimates. Money assumes `+
		savings.Prices(r.Prices).Describe()+".")
}

// printTableSavings lists the tables that were compacted, and every table's notes.
func printTableSavings(p *page, tables []desilt.TableSavings) {
	var rows [][]string
	for _, t := range tables {
		if t.Runs == 0 {
			continue
		}
		saved := t.Estimates
		rows = append(rows, []string{
			t.Table, units.FormatCount(t.Runs), units.FormatCount(t.FilesRemoved), units.FormatSize(t.BytesRewritten),
			formatSeconds(t.Seconds), savingCell(saved.ReadTasks, units.FormatCount),
			savingCell(saved.Requests, units.FormatCount), savingCell(saved.StorageBytes, units.FormatSize),
			moneyCell(saved.DollarsPerMonth),
		})
	}
	if len(rows) > 0 {
		p.table([]string{
			"TABLE", ">RUNS", ">FILES REMOVED", ">REWRITTEN", ">TIME",
			">TASKS SAVED", ">REQUESTS SAVED", ">STORAGE SAVED", ">SAVED A MONTH",
		}, rows)
	}
	for _, t := range tables {
		for _, note := range t.Notes {
			p.line("Note on %s: %s.", t.Table, note)
		}
	}
}

// savingCell spells an estimated saving. A negative one is what compaction added.
func savingCell(saved int64, format func(int64) string) string {
	switch {
	case saved == 0:
		return "0"
	case saved < 0:
		return "~" + format(-saved) + " added"
	}
	return "~" + format(saved)
}

func moneyCell(saved float64) string {
	cell := strings.NewReplacer("about ", "~", "under ", "<").Replace(savings.DescribeDollars(saved))
	if saved < 0 {
		cell += " added"
	}
	return cell
}
