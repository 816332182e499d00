package main

import (
	"fmt"
	"strings"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/report"
)

const histogramWidth = 30

var healthReports = mirror.New[health.Report, desilt.TableHealth]()

// asReport returns a table's health in the form that the wording shared with the HTML page takes.
func asReport(t desilt.TableHealth) *health.Report {
	t.Partitions = nil // That wording has no use for them.
	return healthReports.Internal(&t)
}

func printHealth(p *page, result *desilt.HealthResult, all bool) {
	single := len(result.Tables) == 1
	if len(result.Tables) > 1 {
		printRanking(p, result.Tables, all)
	}
	for _, t := range result.Tables {
		detailed := single || t.Partitions != nil || t.Diagnosis != nil
		hasRemarks := len(t.Alerts)+len(t.Lookups)+len(t.Notes) > 0 || t.DirectLake != nil || t.VOrder ||
			t.Ingest != "" || t.Queries != nil
		if !detailed && !hasRemarks {
			continue
		}
		if !single {
			p.line("")
		}
		p.styled(p.bold, "%s (%s)", t.Table, t.Format)
		printFacts(p, asReport(t), detailed)
		if t.Queries != nil {
			printLayoutAdvice(p, t.Queries)
		}
		if t.Partitions != nil {
			printPartitions(p, t.Partitions)
		}
		if t.Diagnosis != nil {
			p.line("")
			printDiagnosis(p, t.Diagnosis, false)
		}
	}
	if len(result.Skipped) > 0 && len(result.Tables) > 0 {
		p.line("")
	}
	for _, skipped := range result.Skipped {
		p.styled(p.faint, "Skipped %s: %s.", skipped.Table, skipped.Reason)
	}
	for _, failed := range result.Failures {
		p.styled(p.warn, "\nCould not read %s: %s", failed.Table, failed.Error)
	}
	if !single || len(result.Failures)+len(result.Excluded) > 0 {
		printSummary(p, result)
	}
	if len(result.Tables) == 0 {
		return
	}
	worst := result.Tables[0]
	if worst.Diagnosis == nil && causes.Unhealthy(asReport(worst)) {
		p.styled(p.faint, "\nNext: desilt why %s", causes.ShellWord(worst.Table))
	}
}

// printSummary ends a listing, whose top has scrolled away.
func printSummary(p *page, result *desilt.HealthResult) {
	hurting := len(result.Failures)
	var files, after, bytes int64
	for _, t := range result.Tables {
		if report.NeedsAttention(asReport(t)) {
			hurting++
		}
		files += t.Files
		after += t.Compaction.FilesAfter
		bytes += t.Bytes
	}
	tables := units.Plural(len(result.Tables)+len(result.Failures), "table")
	text := fmt.Sprintf("Needing attention: %s of %s", units.FormatCount(hurting), tables)
	if len(result.Failures) > 0 {
		text += fmt.Sprintf(" (%s unreadable)", units.FormatCount(len(result.Failures)))
	}
	text += fmt.Sprintf(". In all %s, about %s once compacted.", formatFiles(files, bytes), units.FormatCount(after))
	if len(result.Excluded) > 0 {
		text += fmt.Sprintf(" %s excluded.", units.Plural(len(result.Excluded), "table"))
	}
	p.styled(p.bold, "\n%s", text)
}

func printHealthy(p *page, names []string) {
	const named = 3
	text := strings.Join(names[:min(named, len(names))], ", ")
	if len(names) > named {
		text += fmt.Sprintf(" and %s more (--all lists them)", units.FormatCount(len(names)-named))
	}
	p.styled(p.good, "%s: %s", units.Plural(len(names), "healthy table"), text)
}

func printRanking(p *page, tables []desilt.TableHealth, all bool) {
	var rows [][]string
	var healthy []string
	for _, t := range tables {
		if !all && !report.NeedsAttention(asReport(t)) {
			healthy = append(healthy, t.Table)
			continue
		}
		kinds := make([]string, len(t.Alerts))
		for k, alert := range t.Alerts {
			kinds[k] = string(alert.Kind)
		}
		rows = append(rows, []string{
			t.Table,
			t.Format,
			units.FormatCount(t.Harm),
			beforeAndAfter(t.Files, t.Compaction.FilesAfter),
			units.FormatSize(t.Bytes),
			units.FormatSize(t.AverageSize),
			units.FormatAmount(t.Growth.Files),
			beforeAndAfter(t.Reads.Now.Tasks, t.Reads.After.Tasks),
			strings.Join(kinds, " "),
		})
	}
	if len(rows) > 0 {
		printRankedRows(p, rows)
	}
	if len(healthy) > 0 {
		printHealthy(p, healthy)
	}
}

func printRankedRows(p *page, rows [][]string) {
	p.table([]string{"TABLE", "FORMAT", ">HARM", ">FILES", ">SIZE", ">AVERAGE", ">FILES/DAY", ">READ TASKS", "ALERTS"},
		rows)
	p.styled(p.faint,
		"Harm counts the file opens that a full scan wastes. After -> is an estimate of what compaction leaves.")
}

func beforeAndAfter(before, after int64) string {
	if before == after {
		return units.FormatCount(before)
	}
	return units.FormatCount(before) + " -> " + units.FormatCount(after)
}

func printFacts(p *page, r *health.Report, detailed bool) {
	facts := report.Extras(r)
	if r.Ingest != "" {
		facts = append([]report.Fact{{Name: "Load it with", Text: r.Ingest}}, facts...)
	}
	if detailed {
		facts = append(report.Facts(r), facts...)
	}
	for _, fact := range facts {
		p.line("  %-13s %s", fact.Name, fact.Text)
	}
	if detailed && r.Files > 0 {
		printHistogram(p, r.Histogram)
	}
	for _, alert := range r.Alerts {
		p.styled(p.warn, "  %-13s %s", "Alert", alert.Message)
	}
	for _, note := range r.Notes {
		p.styled(p.faint, "  %-13s %s", "Note", note)
	}
}

func printHistogram(p *page, bins []health.Bin) {
	var most int64
	for _, bin := range bins {
		most = max(most, bin.Files)
	}
	heading := "Sizes"
	for i, bin := range bins {
		if bin.Files > 0 {
			bar := strings.Repeat("#", int(max(1, bin.Files*histogramWidth/most)))
			p.line("  %-13s %-16s %-*s %s",
				heading, report.BinName(bins, i), histogramWidth, bar, units.FormatCount(bin.Files))
			heading = ""
		}
	}
}

func printPartitions(p *page, partitions []desilt.PartitionHealth) {
	rows := make([][]string, len(partitions))
	for i := range partitions {
		part := &partitions[i]
		vacuum := "-"
		if part.VacuumBytes != nil {
			vacuum = units.FormatSize(*part.VacuumBytes)
		}
		rows[i] = []string{
			part.Label(),
			beforeAndAfter(part.Files, part.Compaction.FilesAfter),
			units.FormatSize(part.Bytes),
			units.FormatSize(part.AverageSize),
			units.FormatSize(part.MedianSize),
			units.FormatShare(part.DeletedShare),
			units.FormatAmount(part.Growth.Files),
			vacuum,
		}
	}
	p.line("")
	p.table([]string{"PARTITION", ">FILES", ">SIZE", ">AVERAGE", ">MEDIAN", ">DELETED", ">FILES/DAY", ">VACUUM"}, rows)
}
