package causes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/schema"
)

const shuffleCost = "It adds a shuffle, which costs time"

// forFanout lists ways to write with fewer tasks for each partition, best first.
func (j *job) forFanout() []Remedy {
	switch {
	case j.engine == spark:
		return j.forSparkFanout()
	case j.engine == flink:
		return []Remedy{j.flinkParallelism(), j.upkeep()}
	case j.engine == pyIceberg, j.engine == deltaRS && j.appends:
		return []Remedy{j.arrowFileSize(), j.upkeep()}
	}
	return []Remedy{j.upkeep()}
}

func (j *job) forSparkFanout() []Remedy {
	remedies := []Remedy{j.repartition()}
	// Iceberg's writer ignores Spark's limit on records, and cuts files at a size of its own.
	if j.partitioned && !j.dialect.distributes && j.rows > 0 {
		remedies = append(remedies, j.maxRecords())
		if j.cutAt(2*j.target) > j.partitions() {
			slices.Reverse(remedies)
		}
	}
	if optimized := j.optimizedWrite(); j.dialect.distributes {
		remedies = append(optimized, remedies...)
	} else {
		remedies = append(remedies, optimized...)
	}
	if !j.streaming && !j.hidden {
		remedies = append(remedies, j.rebalance())
	}
	remedies = append(remedies, j.coalesce())
	if !j.streaming {
		remedies = append(remedies, j.adaptive(), j.shufflePartitions())
	}
	others := slices.DeleteFunc(remedies[1:], j.savesNothing)
	return append(remedies[:1+len(others)], j.autoCompaction()...)
}

func (j *job) savesNothing(r Remedy) bool { return r.FilesPerWrite >= j.files }

// gathering is a shuffle just before a write: as a line of Python and as a hint in SQL, with the files that it leaves.
type gathering struct {
	line, hint string
	files      int64
}

// gather gives each partition to one task, or else sets the number of tasks.
func (j *job) gather(bytes, partitions int64) gathering {
	if j.partitioned && !j.hidden {
		line := fmt.Sprintf("df = df.repartition(%s)", pythonList(j.columns...))
		return gathering{line, hint("REPARTITION", j.columns...), partitions}
	}
	tasks := j.tasksFor(bytes / partitions)
	line := fmt.Sprintf("df = df.repartition(%d)", tasks)
	return gathering{line, hint("REPARTITION", fmt.Sprint(tasks)), tasks * partitions}
}

func (j *job) repartition() Remedy {
	gather := j.gather(j.bytes(), j.partitions())
	title := "Write with " + units.Plural(gather.files/j.partitions(), "task")
	drawback := "the number must grow with the data"
	if j.partitioned && !j.hidden {
		title = "Send each partition to one task"
		drawback = "one task writes all of a large partition"
	}
	r := j.remedy(repartitionRemedy, title, gather.files, shuffleCost+", and "+drawback+".", gather.line)
	r.SQL = selectWith(gather.hint)
	return r
}

func hint(name string, arguments ...string) string {
	if len(arguments) > 0 {
		name += "(" + strings.Join(arguments, ", ") + ")"
	}
	return "/*+ " + name + " */"
}

func selectWith(hint string) string { return "SELECT " + hint + " * FROM " + newRows }

func (j *job) maxRecords() Remedy {
	rows := max(1, int64(float64(j.rows)*float64(j.target)/float64(max(1, j.bytes()))))
	gather := j.gather(j.bytes(), j.partitions())
	limit := setting(sparkmodel.MaxRecordsPerFile, rows)
	r := j.remedy(maxRecordsRemedy, "Repartition, and cut files at about "+units.FormatSize(j.target), j.cutAt(j.target),
		shuffleCost+". The limit only cuts large files; alone it merges nothing.",
		limit.python(), gather.line)
	r.SQL = limit.sql() + ";\n" + selectWith(gather.hint)
	return r
}

func (j *job) advisoryBytes() int64 {
	return int64(max(1, min(units.TB, float64(j.target)*j.shuffleRatio)))
}

func (j *job) advisorySize() option {
	return setting(sparkmodel.AdvisorySize, sparkSize(j.advisoryBytes()))
}

func (j *job) rebalance() Remedy {
	r := j.configure(rebalanceRemedy, "Let AQE merge small partitions and split large ones", j.cutAt(j.target),
		shuffleCost+". AQE must be on, and it goes by shuffled bytes, so file sizes are rough.",
		setting(sparkmodel.ParallelismFirst, "false"), j.advisorySize())
	r.Code += fmt.Sprintf("\ndf = df.hint(%s)", pythonList(append([]string{"rebalance"}, j.columns...)...))
	r.SQL += ";\n" + selectWith(hint("REBALANCE", j.columns...))
	return r
}

func (j *job) coalesce() Remedy {
	tasks := j.tasksFor(j.bytes() / j.partitions())
	r := j.remedy(
		coalesceRemedy,
		"Narrow the last stage to "+units.Plural(tasks, "task"),
		tasks*j.partitions(),
		fmt.Sprintf("There is no shuffle, but all upstream work since the last one runs in %s too.",
			units.Plural(tasks, "task")),
		fmt.Sprintf("df = df.coalesce(%d)", tasks),
	)
	r.SQL = selectWith(hint("COALESCE", fmt.Sprint(tasks)))
	return r
}

func (j *job) adaptive() Remedy {
	r := j.configure(adaptiveRemedy, "Let AQE coalesce the job's last shuffle by size",
		max(1, sparkmodel.CeilDiv(j.bytes(), j.target))*j.partitions(),
		"It needs a shuffle before the write that has no stated count. "+
			"Every other shuffle of the job gets fewer tasks too.",
		setting(sparkmodel.Adaptive, "true"), setting(sparkmodel.Coalescing, "true"),
		setting(sparkmodel.ParallelismFirst, "false"), j.advisorySize())
	r.Code += fmt.Sprintf("\nspark.conf.unset(%q)", sparkmodel.MinPartitions)
	r.SQL += ";\nRESET " + sparkmodel.MinPartitions
	return r
}

func (j *job) shufflePartitions() Remedy {
	tasks := j.tasksFor(j.bytes())
	return j.configure(shufflePartitionsRemedy, "Shuffle into "+units.Plural(tasks, "partition"), tasks*j.partitions(),
		"It needs a shuffle before the write. It holds for every join and aggregate of the job, which may then spill.",
		setting(sparkmodel.ShufflePartitions, tasks))
}

func (j *job) optimizedWrite() []Remedy {
	if !j.mayOptimize() || j.dialect.distributes && !j.partitioned {
		return nil
	}
	return []Remedy{
		j.configure(optimizedWriteRemedy,
			"Turn on optimized writes", j.cutAt(j.dialect.optimizedSize), shuffleCost+".", j.dialect.optimize),
	}
}

func (j *job) autoCompaction() []Remedy {
	const outputSize, threshold = 128 * units.MB, 50
	if j.dialect.autoCompact.name == "" || j.has(j.dialect.autoCompactProperty) {
		return nil
	}
	r := j.configure(autoCompactionRemedy, "Let auto compaction merge after each write", j.files,
		fmt.Sprintf("Each write makes as many files as now; the count for a day is what is left of them. "+
			"The writer stalls to merge a partition whenever it has %d small files.", threshold), j.dialect.autoCompact)
	r.FilesPerDay = j.leftAfterMerging(outputSize)
	return []Remedy{r}
}

// forSkew puts a salt first where the same partition is too large for one task in every write.
func (s *subject) forSkew(j *job) []Remedy {
	remedies := j.forFanout()
	hot := s.typical.largestCell()
	if j.engine != spark || !j.partitioned || j.hidden || !lopsided(s.typical.cellSizes()) {
		return remedies
	}
	moves := slices.ContainsFunc(s.writes,
		func(w *write) bool { return w.largestCell().partition.Key != hot.partition.Key })
	at := slices.IndexFunc(remedies, func(r Remedy) bool { return r.Name == rebalanceRemedy.word })
	if at > 0 && !j.dialect.distributes {
		remedies = slices.Concat(remedies[at:at+1], remedies[:at], remedies[at+1:])
	}
	place := 1
	if !moves && j.tasksFor(hot.bytes) > 1 && !j.dialect.distributes {
		place = 0
	}
	return slices.Insert(remedies, place, s.salt(j, hot))
}

// salt hashes the row and does not draw at random, so that a retried task sends each row where it did before.
func (s *subject) salt(j *job, hot *cell) Remedy {
	const leastBuckets, bucketsPerSalt, hashedColumns = 200, 20, 8
	salts := max(2, j.tasksFor(hot.bytes))
	buckets := max(leastBuckets, bucketsPerSalt*salts)
	tests := make([]string, len(hot.partition.Columns))
	for i, column := range hot.partition.Columns {
		name := pythonList(schema.SparkPath(column.Source...))
		tests[i] = fmt.Sprintf("F.col(%s).isNull()", name)
		if hot.partition.Values[i] != nil {
			tests[i] = fmt.Sprintf("(F.col(%s) == %s)", name, pythonList(hot.partition.Text(i)))
		}
	}
	var hashed []string
	for _, field := range s.in.Snapshot.Info().Schema {
		if len(hashed) < hashedColumns && !field.Nested() && field.Kind != schema.Null {
			hashed = append(hashed, schema.SparkPath(field.Name))
		}
	}
	return j.remedy(saltRemedy,
		fmt.Sprintf("Split %s over %d tasks, and send each other partition to one", hot.partition.Label(), salts),
		j.partitions()-1+sparkmodel.Occupied(buckets, salts),
		shuffleCost+". The code names the large partition, so it must follow if that changes.",
		"from pyspark.sql import functions as F", "hot = "+strings.Join(tests, " & "),
		fmt.Sprintf("salt = F.when(hot, F.pmod(F.xxhash64(%s), F.lit(%d))).otherwise(0)", pythonList(hashed...), salts),
		fmt.Sprintf("df = df.repartition(%d, %s, salt)", buckets, pythonList(j.columns...)))
}
