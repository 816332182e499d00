package compact

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/parquet/hints"
	"github.com/desilt/desilt/internal/table"
)

// Plan is the work to do on one snapshot. Callers may drop or reorder Tasks.
type Plan struct {
	Table   string `json:"table"`
	TableID string `json:"table_id"`
	// Format and NonParquet are as in table.Info.
	Format     string `json:"format"`
	NonParquet string `json:"non_parquet,omitempty"`
	// Base is the version that was planned on.
	Base   string       `json:"base"`
	Where  string       `json:"where,omitempty"`
	Target plan.Target  `json:"target"`
	Order  table.Order  `json:"order"`
	Layout table.Layout `json:"layout"`
	// WholeTable means that one task rewrites every file of the table.
	WholeTable bool `json:"whole_table,omitempty"`
	// Notes tell of files that cannot be rewritten.
	Notes []string    `json:"notes,omitempty"`
	Tasks []plan.Task `json:"-"`
	// MergeWarning, if set, tells of a writer that a commit at any time could fail.
	MergeWarning string `json:"-"`

	// untouched holds the other files of each partition that has tasks.
	untouched map[string][]table.File
	size      tableSize
	// to is set if tasks take rows to other partitions.
	to table.Repartition
	// widening is set if a folder's categorical codes would keep files apart.
	widening hints.Widening
}

// Prepare scans the newest snapshot and plans it. It changes nothing.
func Prepare(ctx context.Context, t table.Table, request Request) (*Plan, error) {
	inventory, err := Scan(ctx, t, request)
	if err != nil {
		return nil, err
	}
	return inventory.Plan(), nil
}

// PrepareStored is Prepare for a plan file. No move comes before that, so it has the moves that need no rows read.
func PrepareStored(ctx context.Context, t table.Table, request Request) (*Plan, error) {
	inventory, err := Scan(ctx, t, request)
	if err != nil {
		return nil, err
	}
	moves, err := inventory.TakeMoves(ctx, t, inventory.Policy)
	if err != nil {
		return nil, err
	}
	p := inventory.Plan()
	p.Add(moves)
	return p, nil
}

// Plan is the usual planner, which takes all that is worth rewriting. It does no I/O, and reorders the files.
func (v *Inventory) Plan() *Plan {
	p := v.EmptyPlan()
	p.untouched = map[string][]table.File{}
	for _, files := range v.Partitions {
		tasks := plan.Partition(files, v.Policy)
		for _, task := range tasks {
			files = files[len(task.Inputs):]
			p.untouched[task.Partition] = files
		}
		p.Tasks = append(p.Tasks, tasks...)
	}
	if len(p.Layout.Fields) == 0 && !v.filtered && len(p.Tasks) == 1 {
		p.WholeTable = int64(p.inputFiles()) == p.size.files
	}
	return p
}

// EmptyPlan returns a plan without tasks, for another planner to fill. It holds on to no files.
func (v *Inventory) EmptyPlan() *Plan {
	p := v.header
	p.Notes = slices.Clone(p.Notes)
	return &p
}

func (p *Plan) inputFiles() int {
	count := 0
	for i := range p.Tasks {
		count += len(p.Tasks[i].Inputs)
	}
	return count
}

// checkRunnable refuses a plan whose files the engine cannot read.
func (p *Plan) checkRunnable() error {
	if p.NonParquet != "" {
		return failure.Refusef(
			"%s holds %s files, which only Spark can rewrite here; use desilt.spark.compact from Python",
			p.Table, p.NonParquet,
		)
	}
	return nil
}

// outputName identifies a file that we wrote, even after a folder's swap has moved it and given it a prefix.
func (p *Plan) outputName(path string) string {
	name := path[strings.LastIndexByte(path, '/')+1:]
	name = name[max(0, strings.LastIndex(name, "part-")):]
	return strings.TrimSuffix(name, p.Layout.NameSuffix)
}

// liveNames returns the path and the outputName of each file that is now in a partition with tasks.
func (p *Plan) liveNames(ctx context.Context, snapshot table.Snapshot) (map[string]bool, error) {
	planned := map[string]bool{}
	for i := range p.Tasks {
		planned[p.Tasks[i].Partition] = true
	}
	scan := table.Scan{Keep: func(partition *table.Partition) bool { return planned[partition.Key] }}
	if p.hasMoves() { // Their inputs are in other partitions.
		scan.Keep = nil
	}
	live := map[string]bool{}
	err := snapshot.Files(ctx, scan, func(f *table.File) error {
		live[f.Path] = true
		live[p.outputName(f.Path)] = true
		return nil
	})
	return live, err
}
