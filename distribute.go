package desilt

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// PlanOptions are the options of WritePlan.
type PlanOptions struct {
	Access
	Selection
	// TaskSize is the input of one task in bytes, 4 times the target size by default.
	// A partition is split among tasks only if it has at least twice as much.
	TaskSize int64
}

// PlanResult describes a plan as a dry run does.
type PlanResult struct {
	CompactResult
	// ID is in the plan and in each Report, so that the reports of another plan are never committed.
	ID string `json:"plan"`
	// Format is the table's, as in TableHealth.
	Format string `json:"format"`
	// TaskCount is the number of tasks. They are numbered from 0.
	TaskCount int `json:"task_count"`
}

// WritePlan is the first of three steps that spread a compaction over machines.
// It writes the work to w, and changes no row.
func WritePlan(ctx context.Context, name string, w io.Writer, options PlanOptions) (*PlanResult, error) {
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	if options.TaskSize > 0 {
		request.Policy.TaskSize = options.TaskSize
	}
	started := time.Now()
	access := options.folderOptions(options.Out, options.InPlace, options.NoUndo)
	t, err := options.openWith(ctx, name, access)
	if err != nil {
		return nil, err
	}
	p, err := compact.PrepareStored(ctx, t, request)
	if err != nil {
		return nil, err
	}
	file := compact.PlanFile{ID: rand.Text(), InPlace: options.InPlace, NoUndo: options.NoUndo, Plan: *p}
	if lake.InSession(t.Name()) {
		file.Folder = t.Folder()
	}
	if options.Out != "" {
		_, file.Out, err = connect.Open(ctx, options.Out, access.Store)
		if err != nil {
			return nil, err
		}
	}
	if err := file.Write(w); err != nil {
		return nil, err
	}
	result := &PlanResult{CompactResult: *preview(ctx, t, p), ID: file.ID, Format: p.Format, TaskCount: len(p.Tasks)}
	result.Seconds = time.Since(started).Seconds()
	result.Requests = requestsSent(access)
	return result, nil
}

// TaskOptions are the options of RunTasks.
type TaskOptions struct {
	Access
	Resources
	// Tasks are the numbers of the tasks to run, from 0. By default all in the plan run.
	Tasks    []int
	Progress func(Progress)
}

// RunTasks writes the new files of some tasks, and commits nothing. A task may
// be run any number of times, also at once.
func RunTasks(ctx context.Context, plan io.Reader, options TaskOptions) (*Report, error) {
	engine, err := options.engineOptions(options.Progress)
	if err != nil {
		return nil, err
	}
	t, file, err := options.openPlan(ctx, plan)
	if err != nil {
		return nil, err
	}
	report, err := compact.Work(ctx, t, file, engine)
	if err == nil {
		return new(publicReport(*report)), nil
	}
	if report == nil || len(report.Tasks) == 0 {
		return nil, err
	}
	return new(publicReport(*report)), failure.Partialf("%w", err)
}

// PreviewTasks is the dry run of RunTasks.
func PreviewTasks(ctx context.Context, plan io.Reader, options TaskOptions) (*CompactResult, error) {
	t, file, err := options.openPlan(ctx, plan)
	if err != nil {
		return nil, err
	}
	return preview(ctx, t, &file.Plan), nil
}

func (o TaskOptions) openPlan(ctx context.Context, plan io.Reader) (table.Table, *compact.PlanFile, error) {
	wanted := slices.Compact(slices.Sorted(slices.Values(o.Tasks)))
	file, err := compact.ReadPlan(plan, wanted)
	if err != nil {
		return nil, nil, err
	}
	if file.Folder != "" {
		t, err := lake.OpenFiles(ctx, file.Table, file.Folder, o.lakeOptions())
		return t, file, err
	}
	t, err := o.openWith(ctx, file.Table, o.folderOptions(file.Out, file.InPlace, file.NoUndo))
	return t, file, err
}

// CommitOptions are the options of CommitReports.
type CommitOptions struct {
	Access
	DryRun bool
}

// CommitReports commits one attempt at each task of a plan. Calling it again,
// with the same reports or others, never commits a task twice.
func CommitReports(
	ctx context.Context, plan io.Reader, reports []Report, options CommitOptions,
) (*CompactResult, error) {
	started := time.Now()
	file, err := compact.ReadPlan(plan, nil)
	if err != nil {
		return nil, err
	}
	access := options.folderOptions(file.Out, file.InPlace, file.NoUndo)
	t, err := options.openWith(ctx, file.Table, access)
	if err != nil {
		return nil, err
	}
	attempts := make([]compact.Report, len(reports))
	for i, report := range reports {
		attempts[i] = report.internal()
	}
	done, err := compact.Collect(ctx, t, file, attempts, options.DryRun)
	if done == nil {
		return nil, err
	}
	result := compactResults.Public(done)
	result.DryRun = options.DryRun
	result.Seconds = time.Since(started).Seconds()
	result.Requests = requestsSent(access)
	return result, err
}
