package causes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
)

func (l *layout) cause(share float64, s *subject) Cause {
	r := l.in.Health
	c, count := l.choose()
	names, change := l.describe(c)
	sizes := make([]int64, len(r.Partitions))
	for i := range sizes {
		sizes[i] = r.Partitions[i].Bytes
	}
	slices.Sort(sizes)
	evidence := fmt.Sprintf(
		"%s has %s, so the median of %s holds %s, which no compaction can make a good file. With %s there would be %s of about %s.",
		l.columns[c.column].Name, units.Plural(l.distinct(c.column), "value"), units.Plural(r.PartitionCount, "partition"),
		units.FormatSize(sizes[len(sizes)/2]), change, units.Plural(count, "partition"), units.FormatSize(r.Bytes/count))
	return newCause(OverPartitioning, share, s.Writer, evidence, []Remedy{l.remedy(c, names, change, s)})
}

// describe returns the names of the partition columns after a change, and the change in words.
func (l *layout) describe(c choice) (names []string, change string) {
	var words []string
	for i, column := range l.columns {
		switch {
		case i == c.column && c.keeps(i):
			source := column.Source[len(column.Source)-1]
			names = append(names, source+"_"+c.grain.name)
			words = append(words, "the "+c.grain.name+" of "+source)
		case c.keeps(i):
			names = append(names, column.Name)
			words = append(words, column.Name)
		}
	}
	if len(names) == 0 {
		return nil, "no partitioning"
	}
	return names, "partitions by " + strings.Join(words, " and ")
}

func (l *layout) remedy(c choice, names []string, change string, s *subject) Remedy {
	j := s.job()
	blamed := l.columns[c.column]
	touched := map[string]bool{}
	for _, cell := range s.typical.cells {
		touched[c.key(cell.partition)] = true
	}
	j.columns = nil
	j.partitioned = len(names) > 0
	j.hidden = false
	for _, name := range names {
		j.columns = append(j.columns, sparkName(name))
	}
	gather, files := j.gather(j.bytes(), int64(len(touched)))
	tradeOff := fmt.Sprintf("Sort or cluster by %s, so that filters on it still skip files.",
		strings.Join(blamed.Source, "."))
	r := j.python("coarser-partitions",
		"Rewrite the table with "+change, files, "The table must be rewritten once. "+tradeOff)
	if j.dialect.distributes {
		r.Title = "Go on with " + change
		r.Code = l.alterations(c)
		r.TradeOff = "Old files keep their partitions until they are written again. " + tradeOff
		return r
	}
	var lines []string
	if c.keeps(c.column) {
		lines = append(lines, fmt.Sprintf("df = df.withColumn(%s, df[%s].cast(\"string\").substr(1, %d))",
			pythonList(names[c.column]), pythonList(sparkName(blamed.Source...)), c.grain.prefix))
	}
	writer := "writer = df.write"
	if j.streaming {
		writer += "Stream"
	}
	if len(names) > 0 {
		writer += fmt.Sprintf(".partitionBy(%s)", pythonList(names...))
	}
	r.Code = strings.Join(append(lines, gather, writer), "\n")
	return r
}

// alterations changes partitioning in place, where the format can.
func (l *layout) alterations(c choice) string {
	var statements []string
	alter := "ALTER TABLE " + sparkName(strings.Split(l.in.Health.Table, ".")...)
	if strings.Contains(l.in.Health.Table, "/") { // Spark alters a table only by its name in a catalog.
		alter = "ALTER TABLE catalog.namespace.name"
	}
	for i, column := range l.columns {
		dated := column.Apply != nil || column.Kind == schema.Date || column.Kind == schema.Timestamp
		switch source := sparkName(column.Source...); {
		case !c.keeps(i):
			statements = append(statements, fmt.Sprintf("%s DROP PARTITION FIELD %s", alter, sparkName(column.Name)))
		case i == c.column && dated:
			statements = append(statements,
				fmt.Sprintf("%s REPLACE PARTITION FIELD %s WITH %s(%s)", alter, sparkName(column.Name), c.grain.name, source))
		case i == c.column:
			statements = append(statements,
				fmt.Sprintf("%s REPLACE PARTITION FIELD %s WITH truncate(%d, %s)",
					alter, sparkName(column.Name), c.grain.prefix, source))
		}
	}
	for i, statement := range statements {
		statements[i] = fmt.Sprintf("spark.sql(%q)", statement)
	}
	return strings.Join(statements, "\n")
}
