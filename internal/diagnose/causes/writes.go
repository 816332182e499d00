package causes

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// write is one commit, or one run of a job in a folder without a history.
type write struct {
	identity
	time time.Time
	// version is empty for an inferred write.
	version    string
	parameters map[string]string
	cells      []*cell
	byKey      map[string]*cell
	// rows is negative if unknown.
	files, bytes, rows int64
	// small counts the small files written, and live those still in the table.
	small, live int64
	// replaced counts the files that the write removed. compacted says that a compaction came after it.
	replaced  int64
	compacted bool
}

// identity tells one writer from another.
type identity struct {
	operation, engine, job, id string
	kind                       table.CommitKind
	inferred                   bool
}

// cell is what one write put in one partition.
type cell struct {
	partition          *table.Partition
	sizes              []int64
	bytes, small, live int64
}

func (w *write) add(partition *table.Partition, size, rows, smallSize int64) *cell {
	c := w.byKey[partition.Key]
	if c == nil {
		c = &cell{partition: partition}
		if w.byKey == nil {
			w.byKey = map[string]*cell{}
		}
		w.byKey[partition.Key] = c
		w.cells = append(w.cells, c)
	}
	c.sizes = append(c.sizes, size)
	c.bytes += size
	w.files++
	w.bytes += size
	w.rows += rows
	if rows < 0 || w.rows < rows {
		w.rows = -1
	}
	if size < smallSize {
		w.small++
		c.small++
	}
	return c
}

// origin is where the history says that a file came from.
type origin struct {
	write *write
	cell  *cell
}

// gatherWrites takes writes from the history. It infers them from the files
// where a commit only adopted those, or where the history explains next to nothing.
func gatherWrites(ctx context.Context, in *Input) ([]*write, error) {
	writes, origins := recordedWrites(in)
	var adopted, unknown []stray
	var traced int64
	err := in.Snapshot.Files(ctx, table.Scan{Keep: in.Keep}, func(file *table.File) error {
		from, recorded := origins[file.Path]
		switch {
		case recorded && from.write == nil:
			adopted = keepStray(adopted, file)
		case recorded && file.Size < in.Health.SmallSize:
			from.write.live++
			from.cell.live++
			traced++
			if traced == fewFiles {
				unknown = nil
			}
		case !recorded && traced < fewFiles:
			unknown = keepStray(unknown, file)
		}
		return nil
	})
	inferred := inferWrites(newest(append(adopted, unknown...)), in.Health.SmallSize)
	if slices.Contains(in.Snapshot.Info().Features, "streaming-sink") {
		for _, w := range inferred {
			if w.kind != table.Compacted {
				w.operation = "a Spark stream"
				w.kind = table.Streamed
			}
		}
	}
	return append(writes, inferred...), err
}

func recordedWrites(in *Input) (writes []*write, origins map[string]origin) {
	origins = map[string]origin{}
	kept := map[string]bool{}
	for i := range in.Health.Partitions {
		kept[in.Health.Partitions[i].Source.Key] = true
	}
	for _, commit := range slices.Backward(in.History) {
		if commit.Kind == table.Undone {
			traceCopies(commit.Added, origins)
			continue
		}
		w := &write{
			identity: identity{
				operation: commit.Operation, engine: commit.Engine, job: commit.Job(), id: commit.Writer, kind: commit.Kind,
			},
			time: commit.Time, version: commit.Version, parameters: commit.Parameters, replaced: commit.FilesRemoved,
		}
		for _, file := range commit.Added {
			_, seen := origins[file.Path]
			switch {
			case seen || file.Partition == nil || in.Keep != nil && !kept[file.Partition.Key]:
				// A file comes again with a deletion vector or new statistics, but was written once.
			case commit.Kind == table.Other:
				origins[file.Path] = origin{}
			default:
				origins[file.Path] = origin{w, w.add(file.Partition, file.Size, file.Rows, in.Health.SmallSize)}
			}
		}
		if w.files > 0 {
			writes = append(writes, w)
		}
	}
	return writes, origins
}

// traceCopies credits the files that an undo put back as copies to those who wrote the originals.
func traceCopies(restored []table.File, origins map[string]origin) {
	key := func(file string) string { return path.Join(path.Dir(file), undo.OriginalName(file)) }
	originals := make(map[string]origin, len(origins))
	for file, from := range origins {
		originals[key(file)] = from
	}
	for _, file := range restored {
		if from, found := originals[key(file.Path)]; found {
			origins[file.Path] = from
		}
	}
}

// setAsideCompactions parts the compactions from the other writes, and marks the writes that came before one.
func setAsideCompactions(all []*write) (writes, compactions []*write) {
	var newest time.Time
	for _, w := range all {
		if w.kind != table.Compacted {
			writes = append(writes, w)
			continue
		}
		compactions = append(compactions, w)
		if w.time.After(newest) {
			newest = w.time
		}
	}
	for _, w := range writes {
		w.compacted = !w.time.After(newest)
	}
	return writes, compactions
}

// countCompactedFiles counts a write's small files as live if only a compaction has taken them away.
// A write that replaces as many files as it adds leaves nothing to pile up.
func (w *write) countCompactedFiles() {
	if !w.compacted || w.small-w.replaced <= w.live {
		return
	}
	w.live = w.small
	for _, c := range w.cells {
		c.live = c.small
	}
}
