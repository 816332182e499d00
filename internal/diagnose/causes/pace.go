package causes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

const day = 24 * time.Hour

var intervals = []time.Duration{5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day}

// slower returns the user's limit, or else the first usual interval that is at least least and saves two writes in three.
func (j *job) slower(least time.Duration) time.Duration {
	at := slices.IndexFunc(intervals, func(d time.Duration) bool { return d >= max(least, 3*j.every) })
	if at < 0 {
		return cmp.Or(j.maxDelay, (3 * j.every).Round(day))
	}
	return cmp.Or(j.maxDelay, intervals[at])
}

// batch is one write of the job if its writes were further apart.
type batch struct {
	interval string
	// every reads "every hour" or "every 5 minutes".
	every string
	// gather is the line that shapes it.
	gather string
	files  int64
	perDay float64
}

func (j *job) batch(interval time.Duration) batch {
	b := batch{interval: sparkInterval(interval), perDay: min(j.perDay, sparkmodel.WritesPerDay(interval))}
	b.every = "every " + strings.TrimPrefix(b.interval, "1 ")
	merged := max(1, j.perDay/sparkmodel.WritesPerDay(interval))
	b.gather, b.files = j.gather(int64(min(1<<60, float64(j.bytes())*merged)), j.touched(interval))
	return b
}

func (b batch) remedy(name, title, tradeOff string, lines ...string) Remedy {
	return Remedy{
		Name: name, Title: title, Language: "python", Code: strings.Join(lines, "\n"),
		FilesPerWrite: b.files, FilesPerDay: float64(b.files) * b.perDay,
		TradeOff: strings.TrimSpace(fmt.Sprintf("Rows wait up to %s. %s", b.interval, tradeOff)),
	}
}

func (j *job) forFrequentCommits() []Remedy {
	b := j.batch(j.slower(0))
	engine := strings.ToLower(j.engine)
	switch {
	case strings.Contains(engine, "flink"):
		r := b.remedy("checkpoint-interval", "Checkpoint, and so commit, "+b.every, "A restart replays as much.",
			fmt.Sprintf("SET 'execution.checkpointing.interval' = '%ds';", j.slower(0)/time.Second))
		r.Language = "sql"
		r.FilesPerWrite = j.files
		r.FilesPerDay = float64(j.files) * b.perDay
		return []Remedy{r}
	case !j.inSpark():
		return j.forTrickle()
	}
	return append(j.slowerTriggers(), j.autoCompaction()...)
}

func (j *job) slowerTriggers() []Remedy {
	b := j.batch(j.slower(0))
	trigger := b.remedy("trigger", "Commit "+b.every,
		"Raise maxOffsetsPerTrigger or maxFilesPerTrigger to match, or the stream falls behind.", b.gather,
		fmt.Sprintf("writer = df.writeStream.trigger(processingTime=%q)", b.interval))
	return []Remedy{trigger, j.availableNow(j.batch(j.slower(time.Hour)))}
}

// inSpark is true of a writer that names no engine too.
func (j *job) inSpark() bool {
	engine := strings.ToLower(j.engine)
	return engine == "" || strings.Contains(engine, "spark") || strings.Contains(engine, "databricks")
}

func (j *job) availableNow(b batch) Remedy {
	return b.remedy("available-now", "Run the stream from a scheduler "+b.every,
		"The cluster can stop between runs. A limit on the size of a batch cuts each run into several writes.",
		b.gather, "writer = df.writeStream.trigger(availableNow=True)")
}

func (j *job) forSmallMerges() []Remedy {
	b := j.batch(j.slower(15 * time.Minute))
	lines := []string{
		fmt.Sprintf("writer = df.writeStream.foreachBatch(merge_batch).trigger(processingTime=%q)", b.interval),
	}
	tradeOff := "merge_batch must keep only the newest change for each key."
	if j.dialect.optimize != "" {
		lines = slices.Insert(lines, 0, j.dialect.optimize)
		tradeOff += fmt.Sprintf(" With %s, a merge also leaves unchanged rows where they are.", j.dialect.mergeOnRead)
	}
	batched := b.remedy("batch-merges", "Collect changes and merge them "+b.every, tradeOff, lines...)
	return slices.Concat([]Remedy{batched}, j.optimizedWrite(), j.autoCompaction())
}

func (j *job) forTrickle() []Remedy {
	interval := j.slower(15 * time.Minute)
	ingest := j.ingest(interval, "Drop the rows as files in a folder, and load that", "LANDING_FOLDER",
		ShellWord(j.table))
	if !j.inSpark() {
		return []Remedy{ingest}
	}
	b := j.batch(interval)
	buffer := b.remedy("batch-inserts", "Collect the rows and insert them "+b.every,
		"Keep them somewhere durable until then.", "df = spark.createDataFrame(pending_rows, schema)", b.gather)
	return append([]Remedy{buffer, ingest}, j.autoCompaction()...)
}

func (j *job) forLandingZone() []Remedy {
	if j.dialect != (dialect{}) { // A table that adopted the files has no folder to load from.
		return j.forTrickle()
	}
	interval := j.slower(15 * time.Minute)
	stream := j.availableNow(j.batch(interval))
	stream.Code = fmt.Sprintf("df = spark.readStream.schema(schema).format(%q).load(%s)\n%s",
		j.format, pythonList(j.table), stream.Code)
	// The new table has no partitions unless the user asks for them.
	j.partitioned = false
	j.touched = func(time.Duration) int64 { return 1 }
	return []Remedy{
		j.ingest(interval, "Load this folder into a table for readers", ShellWord(j.table), "NEW_TABLE"),
		stream,
	}
}

func (j *job) ingest(interval time.Duration, title, source, target string) Remedy {
	b := j.batch(interval)
	r := b.remedy("ingest", title+" "+b.every, "The landed files stay until you expire them.",
		fmt.Sprintf("desilt ingest %s %s --watch --every %s", source, target, units.FormatDuration(interval)))
	r.Language = "shell"
	return r
}
