package report

import (
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
)

// Fact is one line about a table, in the words that the terminal and the page share.
type Fact struct{ Name, Text string }

type facts []Fact

func (f *facts) add(name, format string, args ...any) {
	*f = append(*f, Fact{name, fmt.Sprintf(format, args...)})
}

// Facts describes what is known of every table.
func Facts(r *health.Report) []Fact {
	var f facts
	f.add("Files", "%s, of which %s under %s", units.FormatCount(r.Files), units.FormatCount(r.SmallFiles),
		units.FormatSize(r.SmallSize))
	f.add("Size", "%s; average file %s, median %s", units.FormatSize(r.Bytes), units.FormatSize(r.AverageSize),
		units.FormatSize(r.MedianSize))
	if len(r.PartitionColumns) > 0 {
		f.add("Partitions", "%s, by %s", units.FormatCount(r.PartitionCount), strings.Join(r.PartitionColumns, ", "))
	}
	if r.DeletedShare > 0 {
		f.add("Deleted rows", "%s%s, in %s", about(r.Estimated("deleted_share")), units.FormatShare(r.DeletedShare),
			units.Plural(r.DeleteFiles, "delete file"))
	}
	if r.Growth == (health.Growth{}) {
		f.add("Growth", "none")
	} else {
		f.add("Growth", "about %s files and %s a day", units.FormatAmount(r.Growth.Files), units.FormatSize(r.Growth.Bytes))
	}
	if r.Ingest != "" {
		f.add("Compaction", "does not apply to a landing zone")
	} else if r.Compaction.BytesRewritten == 0 {
		f.add("Compaction", "has nothing to do")
	} else {
		f.add("Compaction", "would leave about %s by rewriting %s, at a target of %s",
			units.Plural(r.Compaction.FilesAfter, "file"), units.FormatSize(r.Compaction.BytesRewritten),
			units.FormatSize(r.TargetSize))
	}
	if r.VacuumBytes != nil {
		f.add("Vacuum", "would free %s", units.FormatSize(*r.VacuumBytes))
	}
	f.add("Full scan", "%s on %s, %s", units.Plural(r.Reads.Now.Tasks, "Spark task"), units.Plural(r.Reads.Cores, "core"),
		requests(r.Reads.Now))
	if r.Compaction.BytesRewritten > 0 {
		f.add("Compacted", "about %s, %s", units.Plural(r.Reads.After.Tasks, "Spark task"), requests(r.Reads.After))
	}
	return f
}

func requests(cost health.ReadCost) string {
	if cost.Lists == 0 {
		return "about " + units.Plural(cost.Gets, "GET")
	}
	return fmt.Sprintf("about %s and %s", units.Plural(cost.Gets, "GET"), units.Plural(cost.Lists, "LIST"))
}

// Extras describes what was asked for, or is true of only some tables.
func Extras(r *health.Report) []Fact {
	var f facts
	if r.VOrder {
		f.add("V-Order", "present; Desilt cannot write it, so a rewrite would lose it")
	}
	for _, lookup := range r.Lookups {
		text := fmt.Sprintf("one value of %s reads an estimated %s of files",
			lookup.Column, units.FormatShare(lookup.FileShare))
		if lookup.RowGroupShare != nil {
			text += fmt.Sprintf(" and %s of row groups", units.FormatShare(*lookup.RowGroupShare))
		}
		if lookup.FilesWithoutStats > 0 {
			text += fmt.Sprintf("; no range is recorded for %s", units.Plural(lookup.FilesWithoutStats, "file"))
		}
		f.add("Lookup", "%s", text)
	}
	if r.DirectLake != nil {
		for _, limit := range r.DirectLake.Limits {
			text := fmt.Sprintf("%s%s of %s %s on %s: %s", about(limit.Estimated), units.FormatCount(limit.Used),
				units.FormatCount(limit.Limit), limit.Of, r.DirectLake.Capacity, limit.Outlook())
			if limit.AfterCompaction != limit.Used {
				text += fmt.Sprintf("; about %s once compacted", units.FormatCount(limit.AfterCompaction))
			}
			f.add("Direct Lake", "%s", text)
		}
	}
	return f
}

func about(estimated bool) string {
	if estimated {
		return "about "
	}
	return ""
}

// BinName spells the sizes in one bin of a histogram.
func BinName(bins []health.Bin, i int) string {
	switch i {
	case 0:
		return "under " + units.FormatSize(bins[1].From)
	case len(bins) - 1:
		return units.FormatSize(bins[i].From) + " and over"
	}
	return units.FormatSize(bins[i].From) + " to " + units.FormatSize(bins[i+1].From)
}
