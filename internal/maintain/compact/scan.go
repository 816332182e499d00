package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/sql/predicate"
	"github.com/desilt/desilt/internal/table"
)

// Request says what to compact. The zero Request does what the table needs.
type Request struct {
	Where string
	// Keep, if set, narrows the partitions further.
	Keep func(*table.Partition) bool
	// Policy may leave TargetSize and Order to the table.
	Policy plan.Policy
	// Unordered ignores the order that the table declares.
	Unordered bool
	// Codec is a canonical name that overrides the table's.
	Codec string
	// WarnOfMerges is for a run that commits without a gate. It sets Plan.MergeWarning.
	WarnOfMerges bool
	// Arrangement changes the table's partitions or clustering first. Only Run and PrepareMoves look at it.
	Arrangement table.Arrangement
}

// Inventory is all that a planner needs to know of a snapshot.
type Inventory struct {
	// Partitions holds the files of each selected partition, in the order of the partitions' keys. None is empty.
	Partitions [][]table.File
	// Policy is the request's, with the target size and the order decided.
	Policy plan.Policy

	// header is a plan without tasks.
	header Plan
	// filtered says that the request may have left some partitions out.
	filtered bool
}

// Scan reads the newest snapshot for a planner. It refuses a table that may not be compacted, and changes nothing.
func Scan(ctx context.Context, t table.Table, request Request) (*Inventory, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	info := snapshot.Info()
	order, err := resolveOrder(request, info)
	if err != nil {
		return nil, err
	}
	scan, err := request.scan(info, order)
	if err != nil {
		return nil, err
	}
	if err := snapshot.Permit(ctx, table.Compact); err != nil {
		return nil, err
	}
	layout, err := snapshot.Layout(ctx)
	if err != nil {
		return nil, err
	}
	needsTarget := request.Policy.TargetSize == 0 && info.TargetSize == 0
	listed, err := listFiles(ctx, snapshot, scan, needsTarget)
	if err != nil {
		return nil, err
	}

	header := Plan{
		Table:      t.Name(),
		TableID:    info.ID,
		Format:     info.Format,
		NonParquet: info.NonParquet,
		Base:       info.Version,
		Where:      request.Where,
		Target:     plan.ChooseTarget(request.Policy.TargetSize, info, listed.size.bytes, listed.history),
		Order:      order,
		Layout:     *layout,
		Notes:      listed.pinnedNotes(),
		size:       listed.size,
	}
	if request.WarnOfMerges {
		header.MergeWarning, err = mergeWarning(ctx, snapshot, listed.history)
		if err != nil {
			return nil, err
		}
	}
	header.Layout.Codec = cmp.Or(request.Codec, layout.Codec)
	policy := request.Policy
	policy.TargetSize = header.Target.Size
	policy.Order = order
	return &Inventory{Partitions: listed.sorted(), Policy: policy, header: header, filtered: scan.Keep != nil}, nil
}

// scan asks for the selected partitions, and for the ranges of the order's keys.
func (r *Request) scan(info *table.Info, order table.Order) (table.Scan, error) {
	matches, err := predicate.Compile(r.Where, info, time.Now())
	if err != nil {
		return table.Scan{}, err
	}
	scan := table.Scan{Keep: r.Keep}
	if matches != nil {
		scan.Keep = func(p *table.Partition) bool { return matches(p) && (r.Keep == nil || r.Keep(p)) }
	}
	for _, key := range order.Keys {
		scan.Bounds = append(scan.Bounds, key.Path)
	}
	return scan, nil
}

// listing gathers the files of a snapshot.
type listing struct {
	partitions map[string]*[]table.File
	// pinned counts files by the reason why they must stay.
	pinned  map[string]int
	size    tableSize
	history []table.Commit
}

// listFiles lists the selected files. If a target size is needed, it also reads the table's size and history.
func listFiles(ctx context.Context, snapshot table.Snapshot, scan table.Scan, needsTarget bool) (*listing, error) {
	l := &listing{partitions: map[string]*[]table.File{}, pinned: map[string]int{}}
	group, ctx := parallel.WithContext(ctx)
	if needsTarget {
		group.Go(func() (err error) {
			l.history, err = snapshot.History(ctx, plan.HistoryDepth)
			return err
		})
	}
	group.Go(func() error {
		err := snapshot.Files(ctx, scan, l.add)
		if err != nil || scan.Keep == nil {
			return err
		}
		// What was counted is only a part of the table.
		l.size = tableSize{}
		if needsTarget {
			l.size, err = measure(ctx, snapshot)
		}
		return err
	})
	err := group.Wait()
	return l, err
}

func (l *listing) add(f *table.File) error {
	files := l.partitions[f.Partition.Key]
	if files == nil {
		files = new([]table.File)
		l.partitions[f.Partition.Key] = files
	}
	*files = append(*files, *f)
	if f.Pinned != "" {
		l.pinned[f.Pinned]++
	}
	return l.size.add(f)
}

func (l *listing) sorted() [][]table.File {
	partitions := make([][]table.File, 0, len(l.partitions))
	for _, key := range slices.Sorted(maps.Keys(l.partitions)) {
		partitions = append(partitions, *l.partitions[key])
	}
	return partitions
}

func (l *listing) pinnedNotes() []string {
	var notes []string
	for _, reason := range slices.Sorted(maps.Keys(l.pinned)) {
		notes = append(notes, fmt.Sprintf("%s left alone: %s", units.Plural(l.pinned[reason], "file"), reason))
	}
	return notes
}

// tableSize is the size of a whole table, or zero if it was not measured.
type tableSize struct{ files, bytes int64 }

func (s *tableSize) add(f *table.File) error {
	s.files++
	s.bytes += f.Size
	return nil
}

func measure(ctx context.Context, snapshot table.Snapshot) (tableSize, error) {
	var size tableSize
	err := snapshot.Files(ctx, table.Scan{Summary: true}, size.add)
	return size, err
}
