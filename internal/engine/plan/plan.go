// Package plan decides which files to rewrite. It does no I/O, and one table
// state always gives one plan.
package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// By default, Policy.TaskSize is TargetsPerTask times the target size, or OrderedTaskSize if rows are ordered by keys.
const (
	TargetsPerTask  = 4
	OrderedTaskSize = 64 * units.GB
)

// Policy says what is worth rewriting. Only TargetSize is required.
type Policy struct {
	TargetSize int64
	// Order arranges rows. Files then need Bounds for its keys.
	Order table.Order
	// Full rewrites every file, and Redo those with these paths.
	Full bool
	Redo map[string]bool
	// SmallBelow is the size under which a file is small; SmallLimit of the target by default.
	SmallBelow int64
	// SplitAbove, if set, is the size over which a file is cut up.
	SplitAbove int64
	// MinFiles is how many small files make a merge worth it; 2 by default.
	MinFiles int
	// DeletedShare is the share of deleted rows at which a file is purged; a fifth by default.
	DeletedShare float64
	// MaxDeletes is the number of delete files at which a file is purged; 10 by default.
	MaxDeletes int
	// TaskSize is the usual input of one task. No task reaches twice this.
	TaskSize int64
}

func (p Policy) withDefaults() *Policy {
	p.SmallBelow = cmp.Or(p.SmallBelow, SmallLimit(p.TargetSize))
	p.MinFiles = max(p.MinFiles, 2)
	p.DeletedShare = cmp.Or(p.DeletedShare, 0.2)
	p.MaxDeletes = cmp.Or(p.MaxDeletes, 10)
	if len(p.Order.Keys) > 0 {
		p.TaskSize = cmp.Or(p.TaskSize, OrderedTaskSize)
	}
	p.TaskSize = cmp.Or(p.TaskSize, TargetsPerTask*min(p.TargetSize, units.TB))
	return &p
}

// Task is files of one partition that are rewritten and committed together. It is plain data.
type Task struct {
	// Partition is the partition's Key, and Dir its folder.
	Partition string `json:"partition"`
	Dir       string `json:"dir"`
	// Label spells the partition's values.
	Label  string `json:"label"`
	Reason string `json:"reason"`
	// Bytes is the size of the inputs, and Outputs an estimate of the files written.
	Bytes   int64 `json:"bytes"`
	Outputs int   `json:"outputs"`
	// Force rewrites even an input that turns out to have nothing to merge with.
	Force bool `json:"force,omitempty"`
	// Inputs are in order of arrival.
	Inputs []table.File `json:"inputs"`
	// Moves says that the inputs come from other partitions than the task's, which is then Into.
	Moves bool             `json:"moves,omitempty"`
	Into  *table.Partition `json:"-"`
	// Routed means that the task has no partition, since each row goes to its own.
	Routed bool `json:"-"`
	// Reach is how many partitions the rows of a routed task belong in.
	Reach int `json:"-"`
}

// Partition plans the files of one partition. It reorders them: the tasks'
// Inputs share the front of the slice, and the files left alone follow.
func Partition(files []table.File, policy Policy) []Task {
	p := policy.withDefaults()
	files = moveToFront(files, func(i int) bool { return files[i].Pinned == "" })
	if p.Order.Curve == "" {
		files = moveToFront(files, p.chooseBySize(files))
	} else {
		files = moveToFront(files, p.chooseByOverlap(files))
	}
	sortByArrival(files)
	var tasks []Task
	for _, inputs := range p.split(files) {
		tasks = append(tasks, p.task(inputs))
	}
	return tasks
}

// Reconsider is given some inputs of a task that cannot be merged with its
// others, and returns those that are still worth rewriting.
func (p Policy) Reconsider(inputs []table.File) (kept []table.File) {
	if p.Order.Curve == "" {
		if len(inputs) == 1 && len(inputs[0].Deletes) == 0 {
			return nil
		}
		return inputs
	}
	for _, task := range Partition(inputs, p) {
		kept = append(kept, task.Inputs...)
	}
	return kept
}

// moveToFront moves the chosen files to the front, in their order, and returns them.
// It calls chosen with each file's original position, while the file is still there.
func moveToFront(files []table.File, chosen func(i int) bool) []table.File {
	n := 0
	for i := range files {
		if chosen(i) {
			if i != n {
				files[i], files[n] = files[n], files[i]
			}
			n++
		}
	}
	return files[:n]
}

// sortByArrival sorts positions and then moves each file once, because a table.File is costly to copy.
func sortByArrival(files []table.File) {
	from := make([]int, len(files))
	for i := range from {
		from[i] = i
	}
	slices.SortFunc(from, func(i, j int) int {
		a, b := &files[i], &files[j]
		if order := cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Modified, b.Modified)); order != 0 {
			return order
		}
		return strings.Compare(a.Path, b.Path)
	})
	// from[i] is the position of the file that belongs at i. Follow each cycle of that permutation.
	for start := range files {
		held, at := files[start], start
		for from[at] != start {
			next := from[at]
			files[at] = files[next]
			from[at] = at
			at = next
		}
		files[at] = held
		from[at] = at
	}
}

// split cuts files into tasks of even size, so that a long run commits as it
// goes and a conflict costs little.
func (p *Policy) split(files []table.File) [][]table.File {
	var remaining, size int64
	for i := range files {
		remaining += WeightOf(&files[i]).Live
	}
	var groups [][]table.File
	start := 0
	for i := range files {
		size += WeightOf(&files[i]).Live
		tasksLeft := remaining / p.TaskSize
		full := tasksLeft > 1 && size >= remaining/tasksLeft
		worthwhile := i > start || p.forced(&files[i])
		if i == len(files)-1 || full && worthwhile {
			groups = append(groups, files[start:i+1:i+1])
			start = i + 1
			remaining -= size
			size = 0
		}
	}
	return groups
}

func (p *Policy) task(inputs []table.File) Task {
	task := Task{Inputs: inputs}
	if partition := inputs[0].Partition; partition != nil {
		task.Label = partition.Label()
		task.Partition = partition.Key
		task.Dir = partition.Dir
	}
	var live int64
	small, purged := 0, 0
	for i := range inputs {
		weight := WeightOf(&inputs[i])
		task.Bytes += weight.Size
		live += weight.Live
		task.Force = task.Force || p.demanded(&inputs[i])
		if p.purges(&inputs[i]) {
			purged++
		} else if weight.Live < p.SmallBelow {
			small++
		}
	}
	task.Outputs = p.outputs(live)
	task.Reason = p.reason(small, purged, len(inputs)-small-purged)
	return task
}

func (p *Policy) reason(small, purged, others int) string {
	var parts []string
	if small > 0 {
		parts = append(parts, units.FormatCount(small)+" small")
	}
	if purged > 0 {
		parts = append(parts, units.FormatCount(purged)+" with deleted rows")
	}
	if others > 0 && p.Order.Curve != "" && !p.Full {
		parts = append(parts, units.FormatCount(others)+" overlapping or unordered")
	} else if others > 0 {
		parts = append(parts, units.FormatCount(others)+" on request")
	}
	return strings.Join(parts, ", ")
}
