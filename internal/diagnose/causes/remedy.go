package causes

import (
	"fmt"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

// usualShuffleRatio is how much more room rows take in a shuffle than in Parquet.
const usualShuffleRatio = 2

// Remedy is a change to a writer. Python code has the job's DataFrame as df.
type Remedy struct {
	// Name is a fixed word for the remedy, such as "repartition".
	Name  string `json:"name"`
	Title string `json:"title"`
	// Language is "python", "sql" or "shell".
	Language string `json:"language"`
	Code     string `json:"code"`
	// SQL is the same change for a job that is written in SQL, and has its rows in the view new_rows.
	SQL           string `json:"sql,omitempty"`
	FilesPerWrite int64  `json:"files_per_write"`
	// FilesPerDay is left out if the writer's pace is unknown.
	FilesPerDay float64 `json:"files_per_day,omitempty"`
	TradeOff    string  `json:"trade_off"`
}

// Outcome spells the prediction.
func (r *Remedy) Outcome() string {
	text := units.Plural(r.FilesPerWrite, "file") + " a write"
	if r.FilesPerDay > 0 {
		text += ", " + amount(r.FilesPerDay, "file") + " a day"
	}
	return text
}

func (r *Remedy) text() string {
	comment := map[string]string{"sql": "--", "python": "#", "shell": "#"}[r.Language]
	return fmt.Sprintf("%s %s: about %s\n%s", comment, strings.Join(strings.Fields(r.Title), " "), r.Outcome(), r.Code)
}

// job is a typical write, and all else that remedies are worked out from.
type job struct {
	dialect                 dialect
	engine                  engine
	table, location, format string
	properties              map[string]string
	offer                   Offer
	// appends says that the job only adds rows. keys are those of its merges, if they are plain upserts.
	appends bool
	keys    []string
	// columns are the partition columns as Spark names them. With hidden, some go through a transform.
	columns                        []string
	partitioned, hidden, streaming bool
	loads                          []load
	// rows is not positive if unknown.
	files, rows, target int64
	shuffleRatio        float64
	// perDay is 0 unless the job's pace has lasted.
	perDay          float64
	writes          int
	every, maxDelay time.Duration
	// touched gives the partitions that one write would reach if writes were an interval apart.
	touched func(time.Duration) int64
}

// load is a number of partitions that each get the same bytes.
type load struct{ partitions, bytes int64 }

func (j *job) partitions() (n int64) {
	for _, l := range j.loads {
		n += l.partitions
	}
	return n
}

func (j *job) bytes() (n int64) {
	for _, l := range j.loads {
		n += l.partitions * l.bytes
	}
	return n
}

// cutAt counts the files if each partition's bytes are cut at a size.
func (j *job) cutAt(size int64) (n int64) {
	for _, l := range j.loads {
		n += l.partitions * max(1, sparkmodel.CeilDiv(l.bytes, size))
	}
	return n
}

func (j *job) tasksFor(bytes int64) int64 { return max(1, (bytes+j.target/2)/j.target) }

// remedy makes a remedy in Python that leaves the job's pace as it is.
func (j *job) remedy(name remedyName, title string, files int64, tradeOff string, lines ...string) Remedy {
	return Remedy{
		Name: name.word, Title: title, Language: "python", Code: strings.Join(lines, "\n"),
		FilesPerWrite: files, FilesPerDay: float64(files) * j.perDay, TradeOff: tradeOff,
	}
}

// configure makes a remedy of Spark settings alone, which SQL can make too.
func (j *job) configure(name remedyName, title string, files int64, tradeOff string, settings ...option) Remedy {
	lines := make([]string, len(settings))
	statements := make([]string, len(settings))
	for i, s := range settings {
		lines[i] = s.python()
		statements[i] = s.sql()
	}
	r := j.remedy(name, title, files, tradeOff, lines...)
	r.SQL = strings.Join(statements, ";\n")
	return r
}

// leftAfterMerging is how many of a day's files remain once they are merged to a size.
func (j *job) leftAfterMerging(size int64) float64 {
	merged := max(float64(j.touched(day)), float64(j.bytes())*j.perDay/float64(size))
	return min(float64(j.files)*j.perDay, merged)
}
