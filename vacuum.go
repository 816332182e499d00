package desilt

import (
	"context"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/maintain/vacuum"
	"github.com/desilt/desilt/internal/table"
)

// VacuumOptions say how much history to keep. By default it is what the table asks for.
type VacuumOptions struct {
	Access
	// Retain is how long files stay after they have left the table.
	Retain *time.Duration
	// Before is Retain given as a moment.
	Before time.Time
	// AllowShortRetention permits less than the table's own retention, which
	// breaks readers and writers that have been running for longer.
	AllowShortRetention bool
	// UnknownFiles also deletes the old files that are not recognised as the table's, as Spark does.
	UnknownFiles bool
	DryRun       bool
	Progress     func(Progress)
}

var vacuumResults = mirror.New[vacuum.Result, VacuumResult]()

// VacuumResult is what a vacuum deleted or, in a dry run, would delete.
type VacuumResult struct {
	Table string `json:"table"`
	// FilesDeleted and BytesDeleted include expired metadata.
	FilesDeleted int64 `json:"files_deleted"`
	BytesDeleted int64 `json:"bytes_deleted"`
	// LogFilesDeleted is the part of FilesDeleted that was metadata.
	LogFilesDeleted int64 `json:"log_files_deleted"`
	// FilesFailed counts the files that could not be deleted.
	FilesFailed int64 `json:"files_failed"`
	// SnapshotsExpired counts the snapshots that were dropped from the table.
	SnapshotsExpired int `json:"snapshots_expired,omitempty"`
	// UnknownFiles counts the old files that stay because they are not recognised as the table's.
	UnknownFiles int64 `json:"unknown_files"`
	UnknownBytes int64 `json:"unknown_bytes"`
	// UnknownExamples are the paths of a few of them.
	UnknownExamples []string `json:"unknown_examples,omitempty"`
	// RetentionSeconds is the retention that applied.
	RetentionSeconds float64  `json:"retention_seconds"`
	Notes            []string `json:"notes,omitempty"`
	DryRun           bool     `json:"dry_run"`
	// Files are listed by a dry run.
	Files    []string  `json:"files,omitempty"`
	Requests *Requests `json:"requests,omitempty"`
}

// Vacuum deletes the table's own files that no reader within the retention needs. Unless it
// knows every file that is still referenced, it deletes nothing.
func Vacuum(ctx context.Context, name string, options VacuumOptions) (*VacuumResult, error) {
	request := table.VacuumRequest{
		Now:          time.Now(),
		Retain:       options.Retain,
		AllowShort:   options.AllowShortRetention,
		UnknownFiles: options.UnknownFiles,
	}
	if !options.Before.IsZero() {
		if options.Retain != nil {
			return nil, failure.Usagef("give --retain or --before, not both")
		}
		request.Retain = new(request.Now.Sub(options.Before))
	}
	if request.Retain != nil && *request.Retain < 0 {
		return nil, failure.Usagef(
			"the retention ends %s in the future, so it would take files not yet written; "+
				"times are in UTC unless they name a zone",
			units.FormatDuration(-*request.Retain))
	}
	return options.run(ctx, name, func(t table.Table) (*table.VacuumPlan, error) { return t.PlanVacuum(ctx, request) })
}

// vacuumPlanner chooses what to delete from a table.
type vacuumPlanner func(table.Table) (*table.VacuumPlan, error)

// run makes a plan for the table, and shows it or carries it out.
func (o VacuumOptions) run(ctx context.Context, name string, makePlan vacuumPlanner) (*VacuumResult, error) {
	access := o.lakeOptions()
	t, err := o.openWith(ctx, name, access)
	if err != nil {
		return nil, err
	}
	plan, err := makePlan(t)
	if err != nil {
		return nil, err
	}
	var done vacuum.Result
	if o.DryRun {
		done = vacuum.Preview(plan)
	} else {
		done, err = vacuum.Execute(ctx, t, plan, Deleting.reportTo(o.Progress))
	}
	result := vacuumResults.Public(&done)
	result.Table = t.Name()
	result.UnknownFiles = plan.Unknown.Files
	result.UnknownBytes = plan.Unknown.Bytes
	result.UnknownExamples = plan.Unknown.Examples
	result.RetentionSeconds = plan.Retention.Seconds()
	result.Notes = plan.Notes
	result.DryRun = o.DryRun
	result.Requests = requestsSent(access)
	if o.DryRun {
		for _, entry := range slices.Concat(plan.Data, plan.Log) {
			result.Files = append(result.Files, entry.Path)
		}
		slices.Sort(result.Files)
	}
	return result, err
}
