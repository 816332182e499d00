package compact

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/output"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/table"
)

// errTooFine means that files would be spread over more partitions than there are files.
var errTooFine = errors.New("it would make more files than it removes")

// destinations sorts files by the new partitions that their rows belong in.
type destinations struct {
	// partitions holds every partition that is reached, and whole the files that reach only one, by its Key.
	partitions map[string]*table.Partition
	whole      map[string][]table.File
	// split are the other files, and reached the keys of their partitions.
	split   []table.File
	reached map[string]bool
}

func newDestinations() *destinations {
	return &destinations{
		partitions: map[string]*table.Partition{},
		whole:      map[string][]table.File{},
		reached:    map[string]bool{},
	}
}

func (d *destinations) add(files []table.File, reach ...*table.Partition) {
	for _, partition := range reach {
		d.partitions[partition.Key] = partition
	}
	if len(reach) == 1 {
		d.whole[reach[0].Key] = append(d.whole[reach[0].Key], files...)
		return
	}
	d.split = append(d.split, files...)
	for _, partition := range reach {
		d.reached[partition.Key] = true
	}
}

// planMoves plans the misplaced files that are not done. Files that arrive after the first pass are few, and
// may reach any number of partitions.
func (m *moving) planMoves(ctx context.Context, v *Inventory, done map[string]bool, first bool) (*Plan, error) {
	p := v.EmptyPlan()
	p.to = m.to
	if err := p.checkRunnable(); err != nil {
		return nil, err
	}
	d := newDestinations()
	m.staying = map[string]bool{}
	var unknown []table.File
	count := 0
	held := 0
	for _, files := range v.Partitions {
		chosen, err := m.choose(files, done, v.Policy)
		if err != nil {
			return nil, err
		}
		if m.to.Obstacle() != "" {
			m.keep(chosen)
			held += len(chosen)
			continue
		}
		if len(chosen) == 0 {
			continue
		}
		count += len(chosen)
		partition, err := coarsen(m.to, chosen[0].Partition)
		if err != nil {
			return nil, err
		}
		if partition == nil {
			unknown = append(unknown, chosen...)
			continue
		}
		d.add(chosen, partition)
	}
	p.noteKept(held, m.to.Obstacle())
	limit := count
	if m.anyReach || !first && m.to.Atomic() {
		limit = maxHeldFiles
	}
	if err := m.addByRows(ctx, d, unknown, limit, p); err != nil {
		return nil, err
	}
	if first {
		if err := m.to.CheckPartitions(slices.Collect(maps.Values(d.partitions))); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.whole)) {
		p.Tasks = append(p.Tasks, plan.Move(d.whole[key], d.partitions[key], v.Policy)...)
	}
	if len(d.split) > 0 && m.options.Copy && v.Policy.Order.Curve != "" {
		return nil, failure.Usagef("cannot both order rows and split them among the partitions of a copy; " +
			"write the copy first, and then order it with --in-place")
	}
	if len(d.split) > 0 {
		p.Tasks = append(p.Tasks, plan.Route(d.split, len(d.reached), v.Policy))
	}
	return p, nil
}

// choose returns those files of one partition that move, and notes the others as staying.
func (m *moving) choose(files []table.File, done map[string]bool, policy plan.Policy) ([]table.File, error) {
	misplaced := m.to.Misplaced(files[0].Partition)
	asked := m.request.Arrangement.PartitionBy != nil || m.to.Atomic()
	var chosen []table.File
	for i := range files {
		file := &files[i]
		switch {
		case done[file.Path]:
		case misplaced && file.Pinned == "" && (asked || plan.WorthMoving(file, policy)):
			chosen = append(chosen, *file)
		case m.to.Atomic():
			return nil, failure.Refusef("cannot repartition %s, because %s must stay as it is: %s",
				m.to.Name(), file.Path, file.Pinned)
		default:
			m.staying[file.Path] = true
		}
	}
	return chosen, nil
}

// keep notes files as staying.
func (m *moving) keep(files []table.File) {
	for i := range files {
		m.staying[files[i].Path] = true
	}
}

func (p *Plan) noteKept(files int, reason string) {
	if files > 0 {
		p.Notes = append(p.Notes, units.Plural(files, "file")+" kept in an older partitioning: "+reason)
	}
}

// addByRows adds files whose old partitions do not tell where they belong. Where nobody asked to
// move them, they stay if that does not pay or cannot be done.
func (m *moving) addByRows(ctx context.Context, d *destinations, files []table.File, limit int, p *Plan) error {
	reach, err := m.readReach(ctx, d, files, limit)
	optional := m.request.Arrangement.PartitionBy == nil && !m.to.Atomic()
	switch {
	case optional && (errors.Is(err, errTooFine) || errors.Is(err, failure.ErrRefused)):
		m.keep(files)
		p.noteKept(len(files), err.Error())
	case errors.Is(err, errTooFine):
		return failure.Usagef("cannot partition %s by %s: %w, since the rows of %s fall into more partitions "+
			"than that; choose coarser partitions, or --cluster-by",
			m.to.Name(), strings.Join(m.to.Info().Partitioning(), ", "), err, units.Plural(limit, "file"))
	case err != nil:
		return err
	default:
		for i := range files {
			d.add(files[i:i+1], reach[i]...)
		}
	}
	return nil
}

// readReach reads the partitions of each file's rows. With those of d, there may be up to limit in all.
func (m *moving) readReach(
	ctx context.Context, d *destinations, files []table.File, limit int,
) ([][]*table.Partition, error) {
	if len(files) == 0 {
		return nil, nil
	}
	s := m.to.Store()
	resolver, memory := newResolver(s, m.to.RowLayout(), m.options.Memory, hasEqualityDeletes(files))
	engine := rewrite.New(rewrite.Options{Store: s, Memory: memory})
	router := output.Router{Engine: engine, To: m.to}
	// The files are one task to the resolver, so that keys beyond its memory are not read again for each file.
	shared := rewrite.Job{Layout: router.SourceLayout(), Deleted: resolver.Task(files).Deleted}
	var mu sync.Mutex
	all := maps.Clone(d.partitions)
	reach := make([][]*table.Partition, len(files))
	err := parallel.ForEach(ctx, len(files), engine.Parallelism(), func(ctx context.Context, i int) (err error) {
		job := shared
		job.Inputs = files[i : i+1]
		reach[i], err = router.Reach(ctx, job, limit)
		mu.Lock()
		defer mu.Unlock()
		for _, partition := range reach[i] {
			all[partition.Key] = partition
		}
		if len(all) > limit {
			return errTooFine
		}
		return err
	})
	return reach, err
}

// runMove runs a task that takes rows to other partitions.
func (p *Plan) runMove(ctx context.Context, router output.Router, job rewrite.Job, a *attempt) (err error) {
	job.Reconsider = nil
	if a.task.Routed {
		// Its files are not in order, so their names must not say so.
		layout := *p.to.RowLayout()
		layout.Codec = p.Layout.Codec
		job.Layout = &layout
		a.Result, a.routed, err = router.Route(ctx, job, a.task.Reach)
	} else {
		a.Result, err = router.Engine.Run(ctx, job)
	}
	if err != nil {
		return err
	}
	columns := p.Layout.Fields
	if p.to != nil {
		columns = router.Columns()
	}
	return router.Engine.CheckConstants(ctx, columns, a.Result)
}

// into returns the partition of each new file, or nil if the rows did not move.
// Files whose rows are all deleted move too, and then it is empty.
func (a *attempt) into() []*table.Partition {
	switch {
	case a.task.Routed:
		return append([]*table.Partition{}, a.routed...)
	case a.task.Moves:
		return slices.Repeat([]*table.Partition{a.task.Into}, len(a.Added))
	}
	return nil
}
