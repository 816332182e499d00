package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
)

const (
	proseWidth   = 100
	shownWriters = 10
)

func init() { register(newWhyCommand) }

func newWhyCommand(a *app) *cobra.Command {
	var options desilt.WhyOptions
	var all bool
	cmd := &cobra.Command{
		Use:   "why TABLE",
		Short: "Name the writers that make a table's small files, and what each should change",
		Example: `  desilt why s3://lake/sales
  desilt why s3://lake/sales --event-log s3://logs/eventlog_v2_app-20260131-0007`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Access = a.access
			result, err := desilt.Why(cmd.Context(), cmp.Or(args...), options)
			return show(a, result, err, func(p *page, r *desilt.WhyResult) { printWhy(p, r, all) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.EventLog, "event-log", "",
		"say what AQE did before each write in this Spark event `log`; TABLE may then be left out")
	flags.StringVar(&options.Where, "where", "", "explain only the partitions that meet this SQL `condition`")
	flags.IntVar(&options.History, "history", 0, "how many `commits` to read (default 1000)")
	remedyFlags(cmd, &options.TargetSize, &options.MaxDelay, &all)
	return cmd
}

func remedyFlags(cmd *cobra.Command, target *int64, delay *time.Duration, all *bool) {
	sizeFlag(cmd, target, "target-size", "file size that remedies aim at (default: as compact chooses)")
	durationFlag(cmd, delay, "max-delay", "how long rows may wait to be written (default: chosen from the job's pace)")
	cmd.Flags().BoolVar(all, "all", false, "print the code of every remedy, and not only of the first")
}

func printWhy(p *page, result *desilt.WhyResult, all bool) {
	if result.Diagnosis != nil {
		p.styled(p.bold, "%s", result.Table)
		printDiagnosis(p, result.Diagnosis, all)
	}
	if result.SparkWrites != nil {
		printSparkWrites(p, result.SparkWrites, result.Diagnosis != nil)
	}
}

func printDiagnosis(p *page, d *desilt.Diagnosis, all bool) {
	counts := fmt.Sprintf("%s of %s", units.FormatCount(d.SmallFiles), units.Plural(d.Files, "file"))
	switch {
	case d.Verdict == desilt.VerdictHealthy && len(d.Causes) > 0:
		p.styled(p.good, "Healthy since its compaction (small: %s), but small files will come back.", counts)
	case d.Verdict == desilt.VerdictHealthy:
		p.styled(p.good, "Healthy: too few needless files to have a cause (small: %s).", counts)
	default:
		p.line("%s are small.", counts)
	}
	for i, cause := range d.Causes {
		p.styled(p.warn, "\n%d. %s (%s)", i+1, cause.Kind, units.FormatShare(cause.Share))
		p.line("   By %s", cause.Writer)
		p.prose(p.plain, "   ", cause.Evidence)
		printRemedies(p, "   ", cause.Remedies, all)
	}
	for i, w := range d.Writers[:min(len(d.Writers), shownWriters)] {
		if i == 0 {
			p.styled(p.bold, "\nWriters")
		}
		p.line("  %s", w.Name)
		p.line("    %s left %s; %s", units.Plural(w.Writes, "write"), units.Plural(w.SmallFiles, "small file"),
			causes.LastSeen(w.LastWrite, w.Stopped))
		p.line("    %s", w.Arithmetic())
		if w.Improvement != "" {
			p.styled(p.good, "    Improved: %s", w.Improvement)
		}
	}
	for _, note := range d.Notes {
		p.line("")
		p.prose(p.faint, "", note)
	}
}

// printRemedies leaves code at the margin, since Python would not take it indented.
func printRemedies(p *page, indent string, remedies []desilt.Remedy, all bool) {
	for i, remedy := range remedies {
		if i == 0 || all {
			p.line("")
			p.prose(p.good, indent, fmt.Sprintf("%s: about %s.", remedy.Title, remedy.Outcome()))
			p.styled(p.bold, "\n%s\n", remedy.Code)
			if remedy.SQL != "" {
				p.line("%sIn SQL: %s", indent, strings.ReplaceAll(remedy.SQL, "\n", "\n"+indent+"        "))
			}
			p.prose(p.faint, indent, remedy.TradeOff)
			continue
		}
		if i == 1 {
			p.line("\n%sOr else (--all prints the code):", indent)
		}
		p.line("%s- %s: %s", indent, remedy.Title, remedy.Outcome())
	}
}

// prose prints a paragraph, broken at spaces.
func (p *page) prose(style lipgloss.Style, indent, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+len(word) >= proseWidth {
			p.styled(style, "%s%s", indent, line)
			line = ""
		}
		line = strings.TrimLeft(line+" "+word, " ")
	}
	p.styled(style, "%s%s", indent, line)
}

// printSparkWrites prints only the first of a run of similar writes, such as a stream's.
func printSparkWrites(p *page, writes []desilt.SparkWrite, ofTable bool) {
	if p.Len() > 0 {
		p.line("")
	}
	count := units.Plural(len(writes), "write")
	if ofTable {
		count += " to this table"
	}
	p.styled(p.bold, "The event log has %s.", count)
	for len(writes) > 0 {
		run := 1
		for run < len(writes) && similarWrites(writes[0], writes[run]) {
			run++
		}
		printSparkWrite(p, writes[0])
		if run > 1 {
			p.styled(p.faint, "  The same goes for %s after it.", units.Plural(run-1, "write"))
		}
		writes = writes[run:]
	}
}

func similarWrites(a, b desilt.SparkWrite) bool {
	return writeName(a) == writeName(b) && a.Tasks == b.Tasks && a.Setting == b.Setting && a.Fine == b.Fine
}

func writeName(w desilt.SparkWrite) string {
	if w.Query != "" {
		return "stream " + w.Query
	}
	return cmp.Or(w.Target, w.Description)
}

func printSparkWrite(p *page, w desilt.SparkWrite) {
	p.line("\nQuery %d, %.200s: %s, %s",
		w.Execution, writeName(w), units.Plural(w.Rows, "row"), units.FormatSize(w.Bytes))
	if w.Coalesced {
		p.styled(p.good, "  AQE coalesced %s to %s.",
			units.Plural(w.Partitions, "partition"), units.FormatCount(w.Tasks))
	} else if !w.Fine {
		p.styled(p.warn, "  AQE did not coalesce; %s wrote.", units.Plural(w.Tasks, "task"))
	}
	if w.Fine {
		p.styled(p.good, "  Fine: %s wrote, and nothing needs to change.", units.Plural(w.Tasks, "task"))
		return
	}
	p.prose(p.plain, "  ", explainSetting(w.Reason, w.Setting))
}

func explainSetting(reason, setting string) string {
	if setting == "" {
		return "Why: " + reason + "."
	}
	return fmt.Sprintf("Decided by %s: %s.", setting, reason)
}
