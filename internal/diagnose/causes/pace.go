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

// slower chooses the time between writes: the user's limit, or else the first usual interval
// that is no shorter than least, and at least three times the present one.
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
	every  string
	gather gathering
	files  int64
	perDay float64
}

func (j *job) batch(interval time.Duration) batch {
	b := batch{interval: sparkInterval(interval), perDay: min(j.perDay, sparkmodel.WritesPerDay(interval))}
	b.every = "every " + strings.TrimPrefix(b.interval, "1 ")
	merged := max(1, j.perDay/sparkmodel.WritesPerDay(interval))
	if j.perDay == 0 && j.every > 0 { // A burst has no more to give than the writes that were seen.
		merged = max(1, min(float64(j.writes), float64(interval)/float64(j.every)))
	}
	b.gather = j.gather(int64(min(1<<60, float64(j.bytes())*merged)), j.touched(interval))
	b.files = b.gather.files
	return b
}

func (b batch) remedy(name remedyName, title, tradeOff string, lines ...string) Remedy {
	return Remedy{
		Name: name.word, Title: title, Language: "python", Code: strings.Join(lines, "\n"),
		FilesPerWrite: b.files, FilesPerDay: float64(b.files) * b.perDay,
		TradeOff: strings.TrimSpace(fmt.Sprintf("Rows wait up to %s. %s", b.interval, tradeOff)),
	}
}

func (j *job) forFrequentCommits() []Remedy {
	switch {
	case j.engine == flink:
		return []Remedy{j.flinkCheckpoints()}
	case j.engine == spark && j.streaming:
		return append(j.slowerTriggers(), j.autoCompaction()...)
	}
	return j.forTrickle()
}

func (j *job) slowerTriggers() []Remedy {
	b := j.batch(j.slower(0))
	trigger := b.remedy(triggerRemedy, "Commit "+b.every,
		"Raise maxOffsetsPerTrigger or maxFilesPerTrigger to match, or the stream falls behind.", b.gather.line,
		fmt.Sprintf("writer = df.writeStream.trigger(processingTime=%q)", b.interval))
	return []Remedy{trigger, j.availableNow(j.batch(j.slower(time.Hour)))}
}

func (j *job) availableNow(b batch) Remedy {
	return b.remedy(availableNowRemedy, "Run the stream from a scheduler "+b.every,
		"The cluster can stop between runs. A limit on the size of a batch cuts each run into several writes.",
		b.gather.line, "writer = df.writeStream.trigger(availableNow=True)")
}

// forTrickle has a batch job write less often.
func (j *job) forTrickle() []Remedy {
	interval := j.slower(15 * time.Minute)
	b := j.batch(interval)
	var remedies []Remedy
	switch {
	case j.engine == spark:
		remedies = append(remedies, j.sparkBatches(b))
	case j.appends && (j.engine == deltaRS || j.engine == pyIceberg):
		collected := j.arrowBatches(b, batchInsertsRemedy, "Collect the rows and write them", j.arrowAppend())
		remedies = append(remedies, collected)
	}
	if j.appends && !j.isFolder() && j.offer.Refusal == "" {
		landing := strings.TrimSuffix(j.location, "/") + "_landing"
		offer := j.offer
		offer.Table = landing
		ingest := j.ingest(interval, "Drop the rows as files in a folder, and load that", offer, j.table)
		remedies = append(remedies, ingest)
	}
	if j.engine == spark {
		return append(remedies, j.autoCompaction()...)
	}
	return append(remedies, j.upkeep())
}

func (j *job) sparkBatches(b batch) Remedy {
	r := b.remedy(batchInsertsRemedy, "Collect the rows and write them "+b.every,
		"df holds all rows since the last write, so keep them somewhere durable until then.", b.gather.line)
	r.SQL = selectWith(b.gather.hint)
	return r
}

func (j *job) forLandingZone() []Remedy {
	if !j.isFolder() { // A table that adopted the files has no folder to load from.
		return j.forTrickle()
	}
	// The copy has no partitions unless the user asks for them.
	j.partitioned = false
	j.touched = func(time.Duration) int64 { return 1 }
	interval := j.slower(15 * time.Minute)
	stream := j.availableNow(j.batch(interval))
	load := fmt.Sprintf("format(%q).load(%s)", j.format, pythonList(j.location))
	stream.Title = "Copy this folder with a Spark stream " + j.batch(interval).every
	stream.Code = fmt.Sprintf("schema = spark.read%s.%s.schema\ndf = spark.readStream.schema(schema).%[2]s\n%s",
		everyColumn, load, stream.Code)
	target := TableFor(j.location)
	source := Offer{Table: j.location, Access: j.offer.Access}
	return []Remedy{j.ingest(interval, "Load this folder into a table for readers", source, target), stream}
}

func (j *job) ingest(interval time.Duration, title string, source Offer, target string) Remedy {
	b := j.batch(interval)
	r := b.remedy(ingestRemedy, title+" "+b.every, "The landed files stay until you expire them. "+source.Caution,
		source.Command("ingest", target, "--watch", "--every", units.FormatDuration(interval)))
	r.Language = "shell"
	return r
}
