package tabletest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// write is a commit that is ready to be made.
type write struct {
	// commit returns an error unless the format reports that all of it landed.
	commit func() error
	// landed reports whether another process sees it, and sees it once.
	landed func() bool
	// output is a data file that it puts in the table, if there is one.
	output string
}

var writers = map[string]func(*trial) write{
	"compact":    compact,
	"append":     appendRows,
	"analyze":    analyze,
	"properties": setProperty,
	"manifests":  rewriteManifests,
	"expiry":     expire,
	"undo":       undoCompaction,
}

const (
	outputName = "new.parquet"
	// A write with many files has extraFiles more, the first of which has firstExtra in its name.
	extraFiles = 40
	firstExtra = "extra-000"
)

var errLost = errors.New("some of the work was lost")

func (r *trial) snapshot(t table.Table) table.Snapshot {
	s, err := t.Snapshot(r.Context())
	r.check(err)
	return s
}

func (r *trial) files(s table.Snapshot) (files []table.File) {
	r.check(s.Files(r.Context(), table.Scan{}, func(file *table.File) error {
		files = append(files, *file)
		return nil
	}))
	return files
}

// paths returns the live files, as another process sees them.
func (r *trial) paths() (paths []string) {
	for _, file := range r.files(r.snapshot(r.fresh())) {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	return paths
}

// holdsOutput reports whether the table has the new file, among so many in all.
func (r *trial) holdsOutput(total int) bool {
	paths := r.paths()
	isOutput := func(path string) bool { return strings.HasSuffix(path, outputName) }
	return len(paths) == total && slices.ContainsFunc(paths, isOutput)
}

// newFiles needs no real content, since a commit does not look inside its files. The first file has all the rows.
func (r *trial) newFiles(dir, name string, rows int64) []table.NewFile {
	names := []string{name}
	for i := 0; r.manyFiles && name == outputName && i < extraFiles; i++ {
		names = append(names, fmt.Sprintf("extra-%03d.parquet", i))
	}
	content := []byte("PAR1 rows\n")
	files := make([]table.NewFile, len(names))
	for i, name := range names {
		files[i] = table.NewFile{Path: store.Join(dir, name+r.Suffix), Size: int64(len(content))}
		r.check(store.WriteAll(r.Context(), local.New(), files[i].Path, content))
	}
	files[0].Rows = rows
	return files
}

func whole(outcome table.Outcome, err error) error {
	if err == nil && len(outcome.Lost) > 0 {
		return fmt.Errorf("%w: %v", errLost, outcome.Lost)
	}
	return err
}

func compact(r *trial) write { return compactInto(r, outputName) }

func compactInto(r *trial, name string) write {
	s := r.snapshot(r.table)
	r.check(s.Permit(r.Context(), table.Compact))
	inputs := r.files(s)
	var rows int64
	for i := range inputs {
		rows += max(inputs[i].Rows, 0)
	}
	partition := inputs[0].Partition
	outputs := r.newFiles(partition.Dir, name, rows)
	rewrites := []table.Rewrite{{Partition: partition.Key, Removed: inputs, Added: outputs}}
	replacement := table.Replacement{Rewrites: rewrites, Run: table.Run{ID: name, Start: s.Info().Version}}
	return write{
		commit: func() error { return whole(r.table.Replace(r.Context(), s.Info().Version, replacement)) },
		landed: func() bool { return r.holdsOutput(1) },
		output: outputs[0].Path,
	}
}

func undoCompaction(r *trial) write {
	name := outputName
	if r.manyFiles {
		r.check(compact(r).commit())
		name = "merged-again.parquet"
	}
	before := r.paths()
	r.check(compactInto(r, name).commit())
	old := before[0]
	if r.OldFile != nil {
		old = r.OldFile(old)
	}
	return write{
		commit: func() error {
			_, err := r.table.Undo(r.Context(), table.UndoRequest{})
			return err
		},
		landed: func() bool { return len(r.paths()) == len(before) && !r.holdsOutput(len(before)) },
		output: old,
	}
}

func (r *trial) beginAppend(t table.Table, name string) (table.PendingAppend, []table.PartitionFiles) {
	pending, err := t.(table.Logged).BeginAppend(r.Context(), table.AppendRequest{})
	r.check(err)
	partition, err := pending.Partition(nil)
	r.check(err)
	return pending, []table.PartitionFiles{{Partition: partition, Files: r.newFiles(partition.Dir, name, 1)}}
}

func appendRows(r *trial) write {
	before := len(r.paths())
	pending, files := r.beginAppend(r.table, outputName)
	marker := table.Marker{Writer: "tabletest", Sequence: 1, TableID: pending.Info().ID}
	return write{
		commit: func() error { return whole(pending.Commit(r.Context(), files, marker)) },
		landed: func() bool {
			progress, err := r.fresh().(table.Logged).Progress(r.Context(), marker.Writer)
			r.check(err)
			return progress == marker && r.holdsOutput(before+1)
		},
		output: files[0].Files[0].Path,
	}
}

// commitCount leaves out the commits that set properties, which only some formats list.
func (r *trial) commitCount() int {
	history, err := r.snapshot(r.fresh()).History(r.Context(), 100)
	r.check(err)
	return len(slices.DeleteFunc(history, func(c table.Commit) bool { return c.Operation == "SET TBLPROPERTIES" }))
}

func analyze(r *trial) write {
	before := r.commitCount()
	analyzer := r.table.(table.Logged)
	files, base, err := analyzer.MissingStats(r.Context())
	r.check(err)
	stats := make([]table.NewFile, len(files))
	for i := range files {
		stats[i].Rows = max(files[i].Rows, 0)
	}
	return write{
		commit: func() error { return whole(analyzer.SetStats(r.Context(), base, files, stats)) },
		landed: func() bool { return r.commitCount() == before+1 },
	}
}

func setProperty(r *trial) write {
	const name = "delta.autoOptimize.autoCompact"
	return write{
		commit: func() error {
			return whole(r.table.(table.Logged).SetProperties(r.Context(), map[string]string{name: "true"}))
		},
		landed: func() bool { return r.snapshot(r.fresh()).Info().Properties[name] == "true" },
	}
}

func rewriteManifests(r *trial) write {
	before := r.commitCount()
	return write{
		commit: func() error {
			_, err := r.table.(table.Procedures).RewriteManifests(r.Context(), table.ManifestRequest{})
			return err
		},
		landed: func() bool { return r.commitCount() == before+1 },
	}
}

func expire(r *trial) write {
	request := table.ExpiryRequest{Now: time.Now(), OlderThan: time.Now().Add(time.Hour)}
	plan, err := r.table.(table.Procedures).PlanExpiry(r.Context(), request)
	r.check(err)
	return write{
		commit: func() error { return plan.Prepare(r.Context()) },
		landed: func() bool { return r.commitCount() == 1 },
	}
}
