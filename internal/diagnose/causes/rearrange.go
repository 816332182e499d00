package causes

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// rearrangements are the commands with which Desilt itself cures over-partitioning. manual is the same cure
// in the writer's engine. There are none if the format cannot record the new partitioning.
func (l *layout) rearrangements(c choice, change, gather string, manual Remedy, j *job) []Remedy {
	terms, expressible := l.terms(c, j)
	if !expressible || j.has(j.dialect.fixedLayout) {
		return nil
	}
	j.offer = j.offer.WholeTable()
	tradeOff := "It reads and writes the whole table once. A job that states the partition columns must stop doing so."
	if j.isFolder() {
		tradeOff = "Point the job and its readers at the copy, and give the job the new partition columns."
	}
	if j.engine == spark && !j.dialect.distributes {
		tradeOff += " To keep each write to these few files, add: " + gather
	}
	remedies := []Remedy{j.command("partition-by", "Move the rows into "+change, tradeOff,
		"compact", "--partition-by", terms)}
	if terms == "none" {
		remedies[0].Title = "Remove the partitions"
	}
	// Clustering raises a Delta table's protocol past what other writers support.
	if terms == "none" && (j.dialect.distributes || j.engine == spark && !j.isFolder()) {
		column := schema.SparkPath(l.columns[c.column].Source...)
		remedies = append(remedies, j.command("cluster-by", "Cluster by "+column+" in place of partitions",
			"Filters on it still skip files. Run it with --dry-run first, to see what it asks of other writers. "+tradeOff,
			"compact", "--partition-by", "none", "--cluster-by", column))
	}
	for i := range remedies {
		remedies[i].FilesPerWrite = manual.FilesPerWrite
		remedies[i].FilesPerDay = manual.FilesPerDay
	}
	return remedies
}

// terms spells a choice as --partition-by takes it.
func (l *layout) terms(c choice, j *job) (text string, expressible bool) {
	generated := l.in.Snapshot.Info().Generated
	var terms []string
	for i, column := range l.columns {
		if !c.keeps(i) {
			continue
		}
		term := column.Term()
		term.Column = schema.SparkPath(column.Source...)
		isGenerated := slices.ContainsFunc(generated, func(g table.PartitionColumn) bool { return g.Name == column.Name })
		switch {
		case i != c.column:
		case j.isFolder() || isGenerated:
			return "", false
		case column.Apply != nil || column.Kind == schema.Date || column.Kind == schema.Timestamp:
			term.Transform = c.grain.name
		case j.dialect.distributes:
			term.Transform = "truncate"
			term.Argument = c.grain.prefix
		default:
			return "", false
		}
		terms = append(terms, term.String())
	}
	if len(terms) == 0 {
		return "none", true
	}
	return strings.Join(terms, ","), true
}
