package causes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// rearrangements are the commands with which Desilt itself cures over-partitioning, after which a write reaches
// so many partitions. There are none if the format cannot record the new partitioning, or the job could not go on.
func (l *layout) rearrangements(c choice, change string, partitions int64, j job) []Remedy {
	terms, expressible := l.terms(c, &j)
	if !expressible || j.has(j.dialect.fixedLayout) || j.streamsToFolder() {
		return nil
	}
	// Delta keeps a period in a generated column. The job's rows lack it, and only Spark fills in every kind.
	generates := c.keeps(c.column) && !j.dialect.distributes
	if generates && j.engine != spark {
		return nil
	}
	j.hidden = j.hidden || generates
	gather := j.gather(j.bytes(), partitions)
	j.offer = j.offer.WholeTable()
	tradeOff := "It reads and writes the whole table once. A job that states the partition columns must stop doing so."
	if j.isFolder() {
		tradeOff = "Point the job and its readers at the copy, and give the job the new partition columns."
	}
	if generates {
		tradeOff += " The table gains a generated column, so an INSERT must name its columns."
	}
	if j.engine == spark {
		tradeOff += gather.advice()
	}
	remedies := []Remedy{j.command(partitionByRemedy, "Move the rows into "+change, tradeOff,
		"compact", "--partition-by", terms)}
	if terms == "none" {
		remedies[0].Title = "Remove the partitions"
	}
	// Clustering raises a Delta table's protocol past what other writers support.
	if terms == "none" && (j.dialect.distributes || j.engine == spark && !j.isFolder()) {
		column := schema.SparkPath(l.columns[c.column].Source...)
		remedies = append(remedies, j.command(clusterByRemedy, "Cluster by "+column+" in place of partitions",
			"Filters on it still skip files. Run it with --dry-run first, to see what it asks of other writers. "+tradeOff,
			"compact", "--partition-by", "none", "--cluster-by", column))
	}
	for i := range remedies {
		remedies[i].FilesPerWrite = gather.files
		remedies[i].FilesPerDay = float64(gather.files) * j.perDay
	}
	return remedies
}

// advice is the sentence for a remedy whose own code does not touch the job.
func (g gathering) advice() string {
	return fmt.Sprintf(" To keep each write to these few files, give the job's SELECT the hint %s, or add: %s",
		g.hint, g.line)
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
