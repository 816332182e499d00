package desilt

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/sql/statement"
	"github.com/desilt/desilt/internal/table"
)

// Selection says what a compaction rewrites, and how. The zero value does what the table needs.
type Selection struct {
	// Where is a SQL condition on partition columns.
	Where string
	// TargetSize is the size of new files in bytes. By default the table's settings, size and history decide.
	TargetSize int64
	// Sort lists columns as in "a, b DESC NULLS FIRST", or is "auto" for the order that compresses best.
	Sort string
	// ZOrder lists columns as in "a, b".
	ZOrder string
	// Codec overrides the compression of the table or of the inputs.
	Codec Codec
	// Full rewrites every selected file.
	Full bool
	// Out is where a compacted copy of a plain folder goes. InPlace swaps its files instead.
	Out     string
	InPlace bool
	// NoUndo deletes the files that InPlace replaces at once. By default they are set aside, for Undo.
	NoUndo bool
}

// Codec is a compression of Parquet pages.
type Codec string

// The codecs.
const (
	CodecSnappy       Codec = "snappy"
	CodecZstd         Codec = "zstd"
	CodecGzip         Codec = "gzip"
	CodecLZ4          Codec = "lz4" // In Hadoop's framing.
	CodecLZ4Raw       Codec = "lz4_raw"
	CodecBrotli       Codec = "brotli"
	CodecUncompressed Codec = "uncompressed"
)

// Resources bound what rewriting may use.
type Resources struct {
	// Memory is a limit in bytes, 1 GB by default.
	Memory int64
	// TempDir is where sorts spill, the system's temporary folder by default.
	TempDir string
}

// CompactOptions are the options of Compact.
type CompactOptions struct {
	Access
	Selection
	Resources
	// PartitionBy gives the table other partitions: columns, or transforms such as "month(sale_date)".
	// The one entry "none" gives it no partitions.
	PartitionBy []string
	// ClusterBy lists columns as in "a, b", to record as the table's clustering or sort order and to apply.
	// "none" removes them. A clustered Delta table has no partitions.
	ClusterBy string
	// OverwritesChecked says that no job overwrites the table by partition any more. Without it, rows get
	// no other partitions if the history shows such a job, since it would then delete other rows.
	OverwritesChecked bool
	// Warn, if set, is told before anything changes what PartitionBy or ClusterBy means for the table's other
	// users, such as an upgrade of its protocol. The result's Warnings have the same.
	Warn func(warnings []string)
	// BetweenMerges commits only just after a writer's MERGE, UPDATE or DELETE, so that none of those fails.
	// It is refused if that writer leaves no gap.
	BetweenMerges bool
	DryRun        bool
	Progress      func(Progress)
}

// Compact rewrites a table's small, largely deleted or unordered files, in
// commits that change no row. With an error, the result says what was committed.
func Compact(ctx context.Context, name string, options CompactOptions) (*CompactResult, error) {
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	request.Arrangement, err = options.arrangement()
	if err != nil {
		return nil, err
	}
	return options.run(ctx, name, request)
}

// none, in place of a list of columns, stands for the empty list.
const none = "none"

func (o CompactOptions) arrangement() (table.Arrangement, error) {
	wanted := table.Arrangement{PartitionBy: o.PartitionBy, OverwritesChecked: o.OverwritesChecked}
	blank := func(term string) bool { return strings.TrimSpace(term) == "" }
	if o.PartitionBy != nil && (len(o.PartitionBy) == 0 || slices.ContainsFunc(o.PartitionBy, blank)) {
		return wanted, failure.Usagef("--partition-by names no column; give columns, or none for no partitions")
	}
	if len(o.PartitionBy) == 1 && strings.EqualFold(o.PartitionBy[0], none) {
		wanted.PartitionBy = []string{}
	}
	if o.ClusterBy == "" {
		return wanted, nil
	}
	if o.Sort != "" || o.ZOrder != "" {
		return wanted, failure.Usagef("--cluster-by sets the order, so leave out --sort and --zorder")
	}
	if strings.EqualFold(o.ClusterBy, none) {
		wanted.ClusterBy = &table.Order{}
		return wanted, nil
	}
	order, err := statement.ParseOrder(o.ClusterBy)
	wanted.ClusterBy = &order
	return wanted, err
}

func (o CompactOptions) run(ctx context.Context, name string, request compact.Request) (*CompactResult, error) {
	options, err := o.engineOptions(o.Progress)
	if err != nil {
		return nil, err
	}
	options.Copy = o.Out != ""
	options.Warn = o.Warn
	started := time.Now()
	access := o.folderOptions(o.Out, o.InPlace, o.NoUndo)
	t, err := o.openWith(ctx, name, access)
	if err != nil {
		return nil, err
	}
	request.WarnOfMerges = !o.BetweenMerges
	if o.BetweenMerges {
		options.Gate, err = compact.BetweenMerges(ctx, t, request)
		if err != nil {
			return nil, err
		}
	}
	var result *CompactResult
	if o.DryRun {
		p, effects, err := compact.PrepareMoves(ctx, t, request, options)
		if p == nil && err == nil {
			p, err = compact.Prepare(ctx, t, request)
		}
		if err != nil {
			return nil, err
		}
		result = preview(ctx, t, p)
		result.Warnings = append(effects, result.Warnings...)
		result.addOrderEffects(ctx, t, p)
	} else {
		var done *compact.Result
		done, err = compact.Run(ctx, t, request, options)
		if done == nil {
			return nil, err
		}
		result = compactResults.Public(done)
	}
	result.Seconds = time.Since(started).Seconds()
	result.Requests = requestsSent(access)
	return result, err
}

func preview(ctx context.Context, t table.Table, p *compact.Plan) *CompactResult {
	result := compactResults.Public(compact.Preview(ctx, t.Store(), p))
	result.DryRun = true
	for _, task := range p.Tasks {
		result.Tasks = append(result.Tasks, TaskSummary{
			Partition: task.Label,
			Files:     len(task.Inputs),
			Bytes:     task.Bytes,
			Outputs:   task.Outputs,
			Reason:    task.Reason,
		})
	}
	return result
}

func (a Access) folderOptions(out string, inPlace, noUndo bool) lake.Options {
	options := a.lakeOptions()
	options.Out = out
	options.InPlace = inPlace
	options.NoUndo = noUndo
	return options
}

func (r Resources) engineOptions(progress func(Progress)) (compact.Options, error) {
	if err := units.CheckMemory(r.Memory); err != nil {
		return compact.Options{}, err
	}
	return compact.Options{Memory: r.Memory, TempDir: r.TempDir, Progress: Compacting.reportTo(progress)}, nil
}

func (s Selection) request() (compact.Request, error) {
	request := compact.Request{Where: s.Where, Policy: plan.Policy{TargetSize: s.TargetSize, Full: s.Full}}
	if err := units.CheckFileSize("the target size", s.TargetSize); err != nil {
		return request, err
	}
	if s.Out != "" { // A copy has no second pass that would merge the tails of several tasks.
		request.Policy.TaskSize = math.MaxInt64
	}
	var err error
	if s.Codec != "" {
		parsed, err := codec.Parse(string(s.Codec))
		if err != nil {
			return request, failure.Usagef("%w", err)
		}
		request.Codec = codec.Name(parsed)
	}
	switch {
	case s.Sort != "" && s.ZOrder != "":
		err = failure.Usagef("give --sort or --zorder, not both")
	case strings.EqualFold(s.Sort, string(table.Auto)):
		request.Policy.Order.Curve = table.Auto
	case s.Sort != "":
		request.Policy.Order, err = statement.ParseOrder(s.Sort)
	case s.ZOrder != "":
		request.Policy.Order, err = statement.ParseOrder("zorder(" + s.ZOrder + ")")
	}
	return request, err
}
