package causes

import (
	"fmt"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/table"
)

// engine decides the language of a writer's remedies.
type engine int

const (
	spark engine = iota
	flink
	deltaRS
	pyIceberg
	// otherEngine gets only remedies that need no change to its code.
	otherEngine
)

// canAddColumn reports whether a remedy can make the writer's code fill a new column.
func (e engine) canAddColumn() bool { return e == spark || e == deltaRS }

func engineOf(w *Writer, d dialect) engine {
	name := strings.ToLower(w.Engine)
	switch {
	case strings.Contains(name, "flink"):
		return flink
	case strings.Contains(name, "delta-rs"):
		return deltaRS
	case strings.Contains(name, "pyiceberg"):
		return pyIceberg
	case strings.Contains(name, "spark") || strings.Contains(name, "databricks"):
		return spark
	case name != "" || w.Operation == singleFiles:
		return otherEngine
	case w.Inferred || w.identity.kind == table.Streamed || w.writes[0].id != "":
		return spark
	}
	return d.unnamedEngine
}

// upkeep is the remedy for a writer whose code Desilt cannot tell.
func (j *job) upkeep() Remedy {
	verb := "auto"
	if j.isFolder() { // auto would have to swap the files under their readers.
		verb = "compact"
	}
	r := j.command(upkeepRemedy, "Leave the writer as it is, and have Desilt merge behind it",
		"Each write makes as many files as now, but they do not pile up.", verb)
	r.FilesPerDay = j.leftAfterMerging(j.target)
	return r
}

// betweenMerges clears what a merging job has left, without failing its next merge.
func (j *job) betweenMerges() Remedy {
	r := j.command(betweenMergesRemedy, "Leave the job as it is, and compact in the pauses between its merges",
		"Run it on a schedule. If the log does not show the pause, state it in the table property desilt.merge-gap.",
		"compact", "--between-merges")
	r.FilesPerDay = j.leftAfterMerging(j.target)
	return r
}

// compaction is the remedy for files whose writer has been fixed already.
func (j *job) compaction() Remedy {
	const title = "The writer is fixed, so compact what it left"
	return j.command(compactRemedy, title, "This fault needs no further change to the writer.", "compact")
}

func (j *job) flinkCheckpoints() Remedy {
	interval := j.slower(0)
	b := j.batch(interval)
	b.files = max(j.files, b.files) // Each subtask still closes its own files.
	r := b.remedy(checkpointRemedy, "Checkpoint, and so commit, "+b.every, "A restart replays as much.",
		fmt.Sprintf("SET 'execution.checkpointing.interval' = '%ds';", interval/time.Second))
	r.Language = "sql"
	return r
}

func (j *job) flinkParallelism() Remedy {
	tasks := j.tasksFor(j.bytes() / j.partitions())
	narrowSink := "set the sink's own parallelism"
	if j.dialect.distributes {
		narrowSink = fmt.Sprintf("put /*+ OPTIONS('write-parallelism'='%d') */ after the table's name in the INSERT", tasks)
	}
	r := j.remedy(parallelismRemedy, "Write with "+units.Plural(tasks, "subtask"), tasks*j.partitions(),
		"It holds for the whole job. To narrow only the sink, "+narrowSink+".",
		fmt.Sprintf("SET 'parallelism.default' = '%d';", tasks))
	r.Language = "sql"
	return r
}

// arrowImports begins the code of a job in delta-rs or PyIceberg.
func (j *job) arrowImports() string {
	imports := "import pyarrow as pa\n"
	if j.engine == deltaRS {
		imports += "from deltalake import DeltaTable, write_deltalake\n"
	}
	return imports + `
def to_arrow(df):  # Polars, pandas or Arrow
    if hasattr(df, "iloc"):
        return pa.Table.from_pandas(df, preserve_index=False)
    return df.to_arrow() if hasattr(df, "to_arrow") else pa.table(df)
`
}

// deltaTable opens the table in delta-rs, which knows no catalog.
func (j *job) deltaTable() string { return fmt.Sprintf("DeltaTable(%s)", pythonList(j.location)) }

// arrowAppend returns the statement that appends an Arrow table called rows.
func (j *job) arrowAppend() string {
	if j.engine == pyIceberg {
		return "table.append(rows)"
	}
	return fmt.Sprintf(`write_deltalake(%s, rows, mode="append")`, j.deltaTable())
}

// arrowBatches has a job collect its frames and write them together, with statements that take rows.
func (j *job) arrowBatches(b batch, name remedyName, title string, statements ...string) Remedy {
	const code = `%s
pending = []

def collect(df):  # Call this where the job now writes.
    pending.append(to_arrow(df))

def flush():  # Call this %s, and before the job ends.
    if pending:
        rows = pa.concat_tables(pending, promote_options="permissive")
        %s
        pending.clear()`
	tradeOff := "A crash loses what is pending, so acknowledge rows to their source only after flush."
	if j.engine == pyIceberg {
		tradeOff += " table is the job's PyIceberg table."
	}
	return b.remedy(name, title+" "+b.every, tradeOff,
		fmt.Sprintf(code, j.arrowImports(), b.every, strings.Join(statements, "\n        ")))
}

// arrowFileSize is the remedy for fan-out in delta-rs and PyIceberg. They have no tasks, but cut files at a size.
func (j *job) arrowFileSize() Remedy {
	const title = "Cut files at a larger size"
	if j.engine == deltaRS {
		return j.remedy(fileSizeRemedy, title, j.cutAt(j.target), "The job holds more rows in memory.", j.arrowImports(),
			fmt.Sprintf(`write_deltalake(%s, to_arrow(df), mode="append", target_file_size=%d)`, j.deltaTable(), j.target))
	}
	const property, usualSize = "write.target-file-size-bytes", 512 * units.MB
	size, err := units.ParseSize(j.properties[property])
	if err != nil {
		size = usualSize
	}
	files := j.cutAt(j.target)
	return j.remedy(fileSizeRemedy, title, files,
		"PyIceberg measures rows in memory, but other engines take this as the size on disk. "+
			"table is the job's PyIceberg table.",
		"with table.transaction() as change:",
		fmt.Sprintf(`    change.set_properties({%q: "%d"})`, property, size*sparkmodel.CeilDiv(j.files, files)))
}
