package desilt

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/eventlog"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// WhyOptions say what Why looks at.
type WhyOptions struct {
	Access
	// Where is a SQL condition on partition columns.
	Where string
	// History is how many commits to read; 1,000 by default.
	History int
	// TargetSize is the file size that remedies aim at; the table's by default.
	TargetSize int64
	// MaxDelay is how long rows may wait to be written. With 0 it is chosen.
	MaxDelay time.Duration
	// EventLog is the path or URL of a Spark event log: a file, or the folder of a rolling log.
	EventLog string
}

// Why names the writers that make a table's small files, and what each should
// change. With an event log, the table may be left empty.
func Why(ctx context.Context, table string, options WhyOptions) (*WhyResult, error) {
	if table == "" && options.EventLog == "" {
		return nil, failure.Usagef("name a table, a Spark event log (--event-log), or both")
	}
	delayTooShort := options.MaxDelay != 0 && options.MaxDelay < time.Second
	if options.History < 0 || delayTooShort {
		return nil, failure.Usagef("the history must be a positive number of commits, and the delay at least 1s")
	}
	measures := HealthOptions{Access: options.Access, Where: options.Where, TargetSize: options.TargetSize}
	request, err := measures.survey()
	if err != nil {
		return nil, err
	}
	request.History = options.History
	request.MaxDelay = options.MaxDelay
	result := &WhyResult{}
	var diagnosis *causes.Diagnosis
	if table != "" {
		diagnosis, err = options.diagnose(ctx, table, request)
		if err != nil {
			return nil, err
		}
		result.Diagnosis = diagnoses.Public(diagnosis)
	}
	if options.EventLog != "" {
		result.SparkWrites, err = options.readEventLog(ctx, diagnosis, request)
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (o WhyOptions) readEventLog(
	ctx context.Context, diagnosis *causes.Diagnosis, request survey.Options,
) ([]SparkWrite, error) {
	s, location, err := connect.Open(ctx, o.EventLog, o.lakeOptions().Store)
	if err != nil {
		return nil, err
	}
	writes, err := eventlog.Read(ctx, s, location)
	if err != nil {
		return nil, err
	}
	smallSize := int64(request.Thresholds.SmallFile)
	if request.TargetSize > 0 {
		smallSize = min(smallSize, plan.SmallLimit(request.TargetSize))
	}
	tableIsFine := false
	if diagnosis != nil {
		writes = eventlog.Into(diagnosis, writes)
		tableIsFine = diagnosis.Verdict == causes.Healthy && len(diagnosis.Causes) == 0
	}
	eventlog.Judge(writes, smallSize, tableIsFine)
	public := make([]SparkWrite, len(writes))
	for i, write := range writes {
		public[i] = *sparkWrites.Public(&write)
	}
	return public, nil
}

func (a Access) diagnose(ctx context.Context, table string, request survey.Options) (*causes.Diagnosis, error) {
	access := a.lakeOptions()
	access.LandingZones = true
	t, err := a.openWith(ctx, table, access)
	if err != nil {
		return nil, err
	}
	request.Explain = survey.Always
	request.Commands = a.commands()
	request.Brief = true
	request.Capacity = nil
	request.Lookups = nil
	found, err := survey.Table(ctx, t, request)
	return found.Diagnosis, err
}

// commands passes on how this call reaches tables, except for the storage options, which may hold secrets.
func (a Access) commands() survey.Commands {
	var flags []string
	if a.ConfigFile != "" {
		flags = append(flags, "--config", a.ConfigFile)
	}
	if a.S3Commits != "" {
		flags = append(flags, "--s3-commits", string(a.S3Commits))
	}
	if a.FolderCommits {
		flags = append(flags, "--folder-commits")
	}
	open := func(ctx context.Context, name, out string, folderCommits bool) (table.Table, error) {
		options := a.lakeOptions()
		options.Out = out
		options.FolderCommits = folderCommits
		return a.openWith(ctx, name, options)
	}
	return survey.Commands{Access: flags, Open: open}
}
