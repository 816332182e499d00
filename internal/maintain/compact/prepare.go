// Package compact takes a table from a snapshot to a commit: it plans tasks,
// runs them on the rewrite engine and commits their output.
package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
	// Planner replaces plan.Partition. It must put the inputs at the front of files likewise.
	Planner func(files []table.File, policy plan.Policy) []plan.Task
}

// Plan is the work to do on one snapshot. Callers may drop or reorder Tasks.
type Plan struct {
	Table   string `json:"table"`
	TableID string `json:"table_id"`
	Format  string `json:"format"`
	// NonParquet is as in table.Info.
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

	// untouched holds the other files of each partition that has tasks.
	untouched map[string][]table.File
	size      tableSize
}

// Prepare plans a compaction of the newest snapshot. It changes nothing.
func Prepare(ctx context.Context, t table.Table, request Request) (*Plan, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	info := snapshot.Info()
	p := &Plan{Table: t.Name(), TableID: info.ID, Format: info.Format, Base: info.Version, Where: request.Where}
	p.NonParquet = info.NonParquet
	p.Order, err = resolveOrder(request, info)
	if err != nil {
		return nil, err
	}
	scan, err := request.scan(info, p.Order)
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
	p.Layout = *layout
	p.Layout.Codec = cmp.Or(request.Codec, layout.Codec)
	s, err := takeSurvey(ctx, snapshot, scan, request.Policy.TargetSize == 0 && info.TargetSize == 0)
	if err != nil {
		return nil, err
	}
	p.Target = plan.ChooseTarget(request.Policy.TargetSize, info, s.size.bytes, s.history)
	p.size = s.size
	p.addTasks(s, request)
	if len(p.Layout.Fields) == 0 && scan.Keep == nil && len(p.Tasks) == 1 {
		p.WholeTable = int64(len(p.Tasks[0].Inputs)) == s.size.files
	}
	return p, nil
}

func (r *Request) scan(info *table.Info, order table.Order) (table.Scan, error) {
	matches, err := predicate.Compile(r.Where, info, time.Now())
	scan := table.Scan{Keep: r.Keep}
	if matches != nil {
		scan.Keep = func(p *table.Partition) bool { return matches(p) && (r.Keep == nil || r.Keep(p)) }
	}
	for _, key := range order.Keys {
		scan.Bounds = append(scan.Bounds, key.Path)
	}
	return scan, err
}

func (p *Plan) addTasks(s *survey, request Request) {
	policy := request.Policy
	planner := request.Planner
	policy.TargetSize = p.Target.Size
	policy.Order = p.Order
	if planner == nil {
		planner = plan.Partition
	}
	p.untouched = map[string][]table.File{}
	for _, key := range slices.Sorted(maps.Keys(s.partitions)) {
		files := *s.partitions[key]
		tasks := planner(files, policy)
		for _, task := range tasks {
			files = files[len(task.Inputs):]
			p.untouched[key] = files
		}
		p.Tasks = append(p.Tasks, tasks...)
	}
	for _, reason := range slices.Sorted(maps.Keys(s.pinned)) {
		p.Notes = append(p.Notes, fmt.Sprintf("%s left alone: %s", units.Plural(s.pinned[reason], "file"), reason))
	}
}

// ownName identifies a file that we wrote, even after a folder's swap has moved it.
func (p *Plan) ownName(path string) string {
	return strings.TrimSuffix(path[strings.LastIndexByte(path, '/')+1:], p.Layout.NameSuffix)
}
