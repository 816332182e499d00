package compact

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// errCannotMove is why a planned move is lost, if the table no longer takes it.
var errCannotMove = errors.New("its files have changed, or may no longer move to the planned partition")

// TakeMoves plans the small files of older partitionings into the current one, and takes them out of the inventory.
// It reads no rows, so it moves only files whose old partition tells where they belong, and only to merge them.
// The plan may be added to any other of the inventory.
func (v *Inventory) TakeMoves(ctx context.Context, t table.Table, policy plan.Policy) (*Plan, error) {
	p := &Plan{}
	if v.header.NonParquet != "" {
		return p, nil
	}
	to, err := t.BeginRepartition(ctx, table.Arrangement{})
	if to == nil || err != nil {
		return p, err
	}
	d := newDestinations()
	for _, files := range v.Partitions {
		if !to.Misplaced(files[0].Partition) {
			continue
		}
		into, err := coarsen(to, files[0].Partition)
		if err != nil {
			return nil, err
		}
		if into == nil {
			continue
		}
		stays := func(f table.File) bool { return f.Pinned != "" || !plan.WorthMoving(&f, policy) }
		d.add(slices.DeleteFunc(slices.Clone(files), stays), into)
	}
	for _, key := range slices.Sorted(maps.Keys(d.whole)) {
		if len(d.whole[key]) > 1 {
			p.Tasks = append(p.Tasks, plan.Move(d.whole[key], d.partitions[key], policy)...)
		}
	}
	p.Tasks = slices.DeleteFunc(p.Tasks, func(task plan.Task) bool { return len(task.Inputs) <= task.Outputs })
	if to.Obstacle() != "" {
		p.noteKept(p.inputFiles(), to.Obstacle())
		p.Tasks = nil
	}
	v.remove(p.Tasks)
	return p, nil
}

// coarsen returns the new partition of all rows of an old one, or nil if the old one's values do not tell.
func coarsen(to table.Repartition, old *table.Partition) (*table.Partition, error) {
	info := to.Info()
	values, known := plan.Coarsen(old, info.PartitionColumns, info.Schema)
	if !known {
		return nil, nil
	}
	return to.Partition(values)
}

func (v *Inventory) remove(tasks []plan.Task) {
	taken := map[string]bool{}
	for _, task := range tasks {
		for i := range task.Inputs {
			taken[task.Inputs[i].Path] = true
		}
	}
	for i, files := range v.Partitions {
		v.Partitions[i] = slices.DeleteFunc(files, func(f table.File) bool { return taken[f.Path] })
	}
	v.Partitions = slices.DeleteFunc(v.Partitions, func(files []table.File) bool { return len(files) == 0 })
}

// Add takes in the tasks and notes of another plan for the same inventory.
func (p *Plan) Add(other *Plan) {
	p.Tasks = append(p.Tasks, other.Tasks...)
	p.Notes = append(p.Notes, other.Notes...)
}

func (p *Plan) hasMoves() bool {
	return slices.ContainsFunc(p.Tasks, func(task plan.Task) bool { return task.Moves })
}

// resolveMoves gives the tasks of a stored plan their Into again, if the table as it is now still takes them there.
func (p *Plan) resolveMoves(ctx context.Context, t table.Table, snapshot table.Snapshot) error {
	if !p.hasMoves() {
		return nil
	}
	to, err := t.BeginRepartition(ctx, table.Arrangement{})
	if to == nil || err != nil || to.Obstacle() != "" {
		return err
	}
	byFirstInput := map[string]*plan.Task{}
	for i := range p.Tasks {
		if task := &p.Tasks[i]; task.Moves {
			byFirstInput[task.Inputs[0].Path] = task
		}
	}
	return snapshot.Files(ctx, table.Scan{}, func(f *table.File) error {
		task := byFirstInput[f.Path]
		if task == nil {
			return nil
		}
		into, err := coarsen(to, f.Partition)
		if into != nil && into.Key == task.Partition {
			task.Into = into
		}
		return err
	})
}
