package causes

import (
	"fmt"
	"regexp"
	"strconv"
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
	// SQL is the same change for a job that is written in SQL.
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
	dialect               dialect
	table, format, engine string
	// columns are the partition columns as Spark names them. With hidden, some go through a transform.
	columns                        []string
	partitioned, hidden, streaming bool
	loads                          []load
	// rows is not positive if unknown.
	files, rows, target int64
	shuffleRatio        float64
	perDay              float64
	every, maxDelay     time.Duration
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

// python makes a remedy that leaves the job's pace as it is.
func (j *job) python(name, title string, files int64, tradeOff string, lines ...string) Remedy {
	return Remedy{
		Name: name, Title: title, Language: "python", Code: strings.Join(lines, "\n"),
		FilesPerWrite: files, FilesPerDay: float64(files) * j.perDay, TradeOff: tradeOff,
	}
}

// dialect is what Spark's connector for a format offers.
type dialect struct {
	// optimize turns on a shuffle before each write, which aims at files of optimizedSize.
	optimize, autoCompact string
	optimizedSize         int64
	// distributes says that the connector shuffles by partition unless told not to, and only then.
	distributes bool
	// mergeOnRead is the table property that stops merges from rewriting whole files.
	mergeOnRead string
}

var dialects = map[string]dialect{
	"delta": {
		optimize: setting(sparkmodel.OptimizeWrite, "true"), optimizedSize: 256 * units.MB,
		autoCompact: setting("spark.databricks.delta.autoCompact.enabled", "true"),
		mergeOnRead: "delta.enableDeletionVectors=true",
	},
	"iceberg": {
		optimize: setting("spark.sql.iceberg.distribution-mode", "hash"), optimizedSize: 128 * units.MB,
		distributes: true, mergeOnRead: "write.merge.mode=merge-on-read",
	},
}

func setting(key string, value any) string {
	return fmt.Sprintf("spark.conf.set(%q, %q)", key, fmt.Sprint(value))
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// sparkName spells a column so that Spark reads it as one name, whatever it holds.
func sparkName(path ...string) string {
	parts := make([]string, len(path))
	for i, name := range path {
		parts[i] = name
		if !plainName.MatchString(name) {
			parts[i] = "`" + strings.ReplaceAll(name, "`", "``") + "`"
		}
	}
	return strings.Join(parts, ".")
}

// pythonList spells strings as arguments. Python reads Go's escapes alike.
func pythonList(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, ", ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord spells text as one argument of a shell command.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// sparkSize spells bytes in a unit that Spark reads.
func sparkSize(bytes int64) string {
	if bytes >= units.MB {
		return fmt.Sprintf("%dm", bytes/units.MB)
	}
	return fmt.Sprintf("%db", bytes)
}

// sparkInterval spells a duration as in "5 minutes".
func sparkInterval(d time.Duration) string {
	unit, name := time.Second, "second"
	if d%time.Hour == 0 {
		unit, name = time.Hour, "hour"
	} else if d%time.Minute == 0 {
		unit, name = time.Minute, "minute"
	}
	return strings.ReplaceAll(units.Plural(max(1, int64(d/unit)), name), ",", "")
}
