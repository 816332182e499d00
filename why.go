package desilt

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/eventlog"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/store/connect"
)

// WhyOptions says what Why looks at.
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

// The parts of a WhyResult.
type (
	// Diagnosis splits a table's small files among writers and causes.
	Diagnosis = causes.Diagnosis
	// Cause is one reason for small files.
	Cause = causes.Cause
	// Remedy is a change to a writer, with what it would achieve.
	Remedy = causes.Remedy
	// SparkWrite is a write in an event log.
	SparkWrite = eventlog.Write
)

// WhyResult explains a table's small files.
type WhyResult struct {
	// Diagnosis is nil if only an event log was given.
	*Diagnosis
	SparkWrites []SparkWrite `json:"spark_writes,omitzero"`
}

// Why names the writers that make a table's small files, and what each should
// change. With an event log, the table may be left empty.
func Why(ctx context.Context, table string, options WhyOptions) (*WhyResult, error) {
	if table == "" && options.EventLog == "" {
		return nil, failure.Usagef("name a table, a Spark event log (--event-log), or both")
	}
	if options.History < 0 || options.MaxDelay < 0 || options.MaxDelay > 0 && options.MaxDelay < time.Second {
		return nil, failure.Usagef("the history must be a positive number of commits, and the delay at least 1s")
	}
	request, err := HealthOptions{Access: options.Access, Where: options.Where, TargetSize: options.TargetSize}.survey()
	if err != nil {
		return nil, err
	}
	request.History = options.History
	request.MaxDelay = options.MaxDelay
	result := &WhyResult{}
	if table != "" {
		result.Diagnosis, err = options.diagnose(ctx, table, request)
		if err != nil {
			return nil, err
		}
	}
	if options.EventLog != "" {
		s, location, err := connect.Open(ctx, options.EventLog, options.lakeOptions().Store)
		if err != nil {
			return nil, err
		}
		result.SparkWrites, err = eventlog.Read(ctx, s, location)
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (a Access) diagnose(ctx context.Context, table string, request survey.Options) (*Diagnosis, error) {
	t, err := a.open(ctx, table)
	if err != nil {
		return nil, err
	}
	request.Explain = survey.Always
	request.Brief = true
	request.Capacity = nil
	request.Lookups = nil
	found, err := survey.Table(ctx, t, request)
	return found.Diagnosis, err
}
