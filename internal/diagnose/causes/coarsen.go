package causes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

func (l *layout) cause(share float64, s *subject) Cause {
	r := l.in.Health
	j := s.job()
	c, count := l.choose(j.dialect.distributes || j.engine.canAddColumn())
	names, change := l.describe(c)
	sizes := make([]int64, len(r.Partitions))
	for i := range sizes {
		sizes[i] = r.Partitions[i].Bytes
	}
	slices.Sort(sizes)
	evidence := fmt.Sprintf(
		"%s has %s, so the median of %s holds %s, which no compaction can make a good file. "+
			"With %s there would be %s of about %s.",
		l.columns[c.column].Name, units.Plural(l.distinct(c.column), "value"), units.Plural(r.PartitionCount, "partition"),
		units.FormatSize(sizes[len(sizes)/2]), change, units.Plural(count, "partition"), units.FormatSize(r.Bytes/count))
	return newCause(OverPartitioning, share, s.Writer, evidence, l.remedies(c, names, change, s.typical, j))
}

// describe returns the names of the partition columns after a change, and the change in words.
func (l *layout) describe(c choice) (names []string, change string) {
	var words []string
	for i, column := range l.columns {
		switch {
		case i == c.column && c.keeps(i):
			source := column.Source[len(column.Source)-1]
			names = append(names, l.unusedName(source+"_"+c.grain.name))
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

// unusedName keeps a new column from replacing one of the table's own.
func (l *layout) unusedName(name string) string {
	isTaken := func(field schema.Field) bool { return strings.EqualFold(field.Name, name) }
	for slices.ContainsFunc(l.in.Snapshot.Info().Schema, isTaken) {
		name += "_"
	}
	return name
}

func (l *layout) remedies(c choice, names []string, change string, typical *write, j *job) []Remedy {
	blamed := l.columns[c.column]
	touched := map[string]bool{}
	for _, cell := range typical.cells {
		touched[c.key(cell.partition)] = true
	}
	j.columns = nil
	j.partitioned = len(names) > 0
	j.hidden = j.dialect.distributes && j.partitioned
	for _, name := range names {
		j.columns = append(j.columns, schema.SparkPath(name))
	}
	gather := j.gather(j.bytes(), int64(len(touched)))
	tradeOff := fmt.Sprintf("Sort or cluster by %s, so that filters on it still skip files.",
		strings.Join(blamed.Source, "."))
	r := j.remedy(coarserRemedy, "Rewrite the table with "+change, gather.files,
		"Stop the table's writers for the rewrite, and start its streaming readers afresh. "+tradeOff)
	switch {
	case j.dialect.distributes:
		r.Title = "Go on with " + change
		r.TradeOff = "Old files keep their partitions until they are written again. " + tradeOff
		l.alter(&r, c, gather, j)
	case j.engine == deltaRS:
		r.Code = l.deltaRSRewrite(c, names, j)
	case j.streamsToFolder():
		r.Title = "Move to a Delta table with " + change
		r.TradeOff = "A stream's folder shows readers only what its own log lists, so a plain copy cannot be continued. " +
			"First let the stream end by itself, with trigger(availableNow=True): a batch that is stopped midway " +
			"can be written twice. Keep its checkpoint, and point its readers at the table. " + tradeOff
		r.Code = l.sparkRewrite(c, names, gather, j)
	default:
		r.Code = l.sparkRewrite(c, names, gather, j)
	}
	commands := l.rearrangements(c, change, int64(len(touched)), *j)
	// The rewrite is in Spark, which another engine's user needs only if Desilt cannot do it.
	if (j.engine == flink || j.engine == otherEngine) && len(commands) > 0 && j.offer.Refusal == "" {
		return l.guardOverwrites(commands)
	}
	return l.guardOverwrites(append(commands, r))
}

const overwriteHazard = "A job that overwrites by partition (partitionOverwriteMode=dynamic, or " +
	"overwritePartitions) would then delete other rows too, so make it overwrite by a filter first."

// guardOverwrites comments out the cure if the history shows a job that would lose rows under it.
func (l *layout) guardOverwrites(remedies []Remedy) []Remedy {
	for i := range remedies {
		remedies[i].TradeOff = overwriteHazard + " " + remedies[i].TradeOff
	}
	at := slices.IndexFunc(l.in.History, func(c table.Commit) bool { return c.MayOverwritePartitions() })
	if at < 0 {
		return remedies
	}
	r := withoutRefused(remedies)[0]
	r.SQL = ""
	if r.Language == "shell" {
		r.Code += " --overwrites-checked"
	}
	r.Code = fmt.Sprintf(
		"# The job that wrote version %s may overwrite by partition, and would then delete other rows.\n"+
			"# Make it overwrite by a filter, such as replaceWhere. Only then run this:\n# %s",
		l.in.History[at].Version, strings.ReplaceAll(r.Code, "\n", "\n# "))
	return []Remedy{r}
}

// streamsToFolder reports whether the job is a Spark stream with a file sink.
func (j *job) streamsToFolder() bool { return j.streaming && j.isFolder() }

// sparkRewrite returns code that rewrites the table, and leaves the job's writer.
func (l *layout) sparkRewrite(c choice, names []string, gather gathering, j *job) string {
	lines := []string{"def arrange(df):"}
	if c.keeps(c.column) {
		lines = append(lines, fmt.Sprintf(`    df = df.withColumn(%s, df[%s].cast("string").substr(1, %d))`,
			pythonList(names[c.column]), pythonList(schema.SparkPath(l.columns[c.column].Source...)), c.grain.prefix))
	}
	format := j.format
	if j.streamsToFolder() {
		format = "delta"
	}
	layout := fmt.Sprintf(".format(%q)", format)
	if len(names) > 0 {
		layout += fmt.Sprintf(".partitionBy(%s)", pythonList(names...))
	}
	path := pythonList(j.location)
	lines = append(lines, "    "+gather.line, "    return df", "", "# Run this once.")
	reader := fmt.Sprintf("spark.read.format(%q)", j.format)
	if j.isFolder() {
		reader += everyColumn
	}
	if j.isFolder() && j.engine == spark {
		lines = append(lines, fmt.Sprintf("old_schema = %s.load(%s).schema", reader, path))
		lines = append(lines, l.takeTypesFromJob()...)
		reader += ".schema(old_schema)"
	}
	lines = append(lines, fmt.Sprintf("rewrite = arrange(%s.load(%s)).write%s", reader, path, layout))
	destination := ""
	if j.isFolder() { // A folder cannot be overwritten while it is read.
		lines = append(lines, fmt.Sprintf("rewrite.save(%s)", pythonList(j.location+"_repartitioned")))
		destination = " to that folder"
	} else {
		lines = append(lines, fmt.Sprintf(
			`rewrite.options(overwriteSchema=True, partitionOverwriteMode="static").save(%s, mode="overwrite")`, path))
	}
	if j.engine != spark {
		return strings.Join(lines, "\n")
	}
	writer := "writer = arrange(df).write"
	if j.streaming {
		writer += "Stream"
	}
	lines = append(lines, "", "# From then on, the job writes"+destination+" with this.", writer+layout)
	return strings.Join(lines, "\n")
}

// takeTypesFromJob returns code that keeps Spark from guessing the partition columns' types by the folders' names.
// It would read the text "007" as the number 7, and the job's new files would not match the copy's.
func (l *layout) takeTypesFromJob() []string {
	var lines []string
	for _, column := range l.columns {
		name := pythonList(column.Name)
		lines = append(lines, fmt.Sprintf("old_schema[%s].dataType = df.schema[%[1]s].dataType", name))
	}
	return lines
}

func (l *layout) deltaRSRewrite(c choice, names []string, j *job) string {
	lines := []string{j.arrowImports(), "def arrange(rows):"}
	if c.keeps(c.column) {
		lines = append(lines, "    import pyarrow.compute as pc", fmt.Sprintf(
			"    rows = rows.append_column(%s, pc.utf8_slice_codeunits(rows[%s].cast(pa.string()), 0, %d))",
			pythonList(names[c.column]), pythonList(l.columns[c.column].Name), c.grain.prefix))
	}
	return strings.Join(append(lines, "    return rows", "", "# Run this once. It holds the table in memory.",
		"table = "+j.deltaTable(),
		"rows = arrange(table.to_pyarrow_table())",
		fmt.Sprintf(`write_deltalake(table, rows, mode="overwrite", schema_mode="overwrite", partition_by=[%s])`,
			pythonList(names...)),
		"", "def prepare(df):  # From then on, the job writes prepare(df) in place of df.",
		"    return arrange(to_arrow(df))"), "\n")
}

// alter changes the partitioning in place, which Iceberg can.
func (l *layout) alter(r *Remedy, c choice, gather gathering, j *job) {
	var statements, calls []string
	alter := "ALTER TABLE " + j.sparkTable()
	for i, column := range l.columns {
		if c.keeps(i) && i != c.column {
			continue
		}
		calls = append(calls, fmt.Sprintf("    spec.remove_field(%s)", pythonList(column.Name)))
		if !c.keeps(i) {
			statements = append(statements, fmt.Sprintf("%s DROP PARTITION FIELD %s", alter, schema.SparkPath(column.Name)))
			continue
		}
		source := schema.SparkPath(column.Source...)
		inSQL := fmt.Sprintf("%s(%s)", c.grain.name, source)
		inPython := c.grain.name
		if column.Apply == nil && column.Kind != schema.Date && column.Kind != schema.Timestamp {
			inSQL = fmt.Sprintf("truncate(%d, %s)", c.grain.prefix, source)
			inPython = fmt.Sprintf("truncate[%d]", c.grain.prefix)
		}
		statements = append(statements,
			fmt.Sprintf("%s REPLACE PARTITION FIELD %s WITH %s", alter, schema.SparkPath(column.Name), inSQL))
		calls = append(calls, fmt.Sprintf("    spec.add_field(%s)", pythonList(strings.Join(column.Source, "."), inPython)))
	}
	if j.engine == pyIceberg {
		r.Code = "with table.update_spec() as spec:\n" + strings.Join(calls, "\n")
		r.TradeOff += " table is the job's PyIceberg table."
		return
	}
	r.SQL = strings.Join(statements, ";\n")
	for i, statement := range statements {
		statements[i] = fmt.Sprintf("spark.sql(%s)", pythonList(statement))
	}
	r.Code = strings.Join(statements, "\n")
	if strings.Contains(j.table, "/") {
		r.TradeOff += " Run it in Spark, with the table's catalog as the current one."
	}
	if j.engine == spark {
		r.TradeOff += gather.advice()
	}
}
