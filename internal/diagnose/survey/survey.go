// Package survey gathers from an open table all that health and diagnose work on.
package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/layout"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/sql/predicate"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

const (
	// DefaultHistory is how many commits a diagnosis reads.
	DefaultHistory = 1000
	// largeTable is the number of files past which listing the storage is left to Deep.
	largeTable = 100_000
)

// Explain says which tables get a diagnosis.
type Explain int

// The choices of Explain.
const (
	Never Explain = iota
	IfUnhealthy
	Always
)

// Options says what to find out. The zero value measures with the defaults.
type Options struct {
	Now        time.Time
	Where      string
	Thresholds health.Thresholds
	Spark      sparkmodel.Settings
	TargetSize int64
	Capacity   *health.Capacity
	// Lookups names columns. A table that lacks one gets a note.
	Lookups []string
	// Queries are the reads, of any tables, for which to recommend an order.
	Queries []filters.Read
	// Deep measures vacuum and deleted rows however large the table is.
	Deep bool
	// Brief leaves out vacuum and V-Order, which cost requests.
	Brief   bool
	Explain Explain
	// History and MaxDelay are for the diagnosis.
	History  int
	MaxDelay time.Duration
	Commands Commands
}

// Findings are a table's health and, if asked for, its diagnosis.
type Findings struct {
	*health.Report
	Diagnosis *causes.Diagnosis `json:"diagnosis,omitempty"`
	// Advice is set if one of the queries reads the table.
	Advice *layout.Advice `json:"-"`
	// Offer is set if a diagnosis may be asked for, and there is one or something to compact.
	Offer causes.Offer `json:"-"`
}

// Failure is a table, or a place to search, that could not be read.
type Failure struct {
	Table string `json:"table"`
	Error string `json:"error"`
}

// Rank sorts tables, worst first.
func Rank(tables []Findings) {
	slices.SortFunc(tables, func(a, b Findings) int {
		return cmp.Or(health.WorstFirst(&a.Figures, &b.Figures), cmp.Compare(a.Table, b.Table))
	})
}

// surveyor is the work on one table.
type surveyor struct {
	Options
	table    table.Table
	snapshot table.Snapshot
	request  health.Request
	notes    []string
	alerts   []health.Alert
	// latelyCompacted says that one of the newest commits is a compaction.
	latelyCompacted bool
}

// Table measures the newest snapshot. It changes nothing.
func Table(ctx context.Context, t table.Table, options Options) (Findings, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return Findings{}, err
	}
	options.Now = cmp.Or(options.Now, time.Now())
	options.Thresholds = cmp.Or(options.Thresholds, health.DefaultThresholds())
	options.Spark = cmp.Or(options.Spark, sparkmodel.Defaults())
	s := &surveyor{Options: options, table: t, snapshot: snapshot}
	if err := s.prepare(); err != nil {
		return Findings{}, err
	}
	report, err := s.measure(ctx)
	if err != nil {
		return Findings{}, err
	}
	findings := Findings{Report: report, Advice: s.adviseLayout(ctx, report)}
	diagnose := s.Explain == Always || s.Explain == IfUnhealthy && (causes.Unhealthy(report) || s.latelyCompacted)
	if zone, ok := snapshot.(table.LandingZone); ok {
		findings.Offer = s.adviseIngest(zone, report)
	} else if diagnose || s.Explain != Never && report.Compaction.BytesRewritten > 0 {
		findings.Offer = s.offer(ctx)
	}
	if diagnose {
		findings.Diagnosis, err = s.explain(ctx, findings)
	}
	return findings, err
}

func (s *surveyor) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *surveyor) prepare() (err error) {
	info := s.snapshot.Info()
	s.request = health.Request{Now: s.Now, Rows: s.Capacity != nil}
	for _, name := range s.Lookups {
		if column, err := health.FindColumn(info.Schema, name); err != nil {
			s.note("No lookup: %v.", err)
		} else {
			s.request.Lookups = append(s.request.Lookups, column)
		}
	}
	if s.Capacity != nil || len(s.request.Lookups) > 0 {
		s.request.Sample = studyFooters
	}
	s.request.Keep, err = predicate.Compile(s.Where, info, s.Now)
	return err
}

func (s *surveyor) measure(ctx context.Context) (*health.Report, error) {
	census, err := health.Take(ctx, s.snapshot, s.request)
	if err == nil && census.NeedsRows() && (s.Deep || census.Files <= largeTable) {
		s.request.Rows = true
		census, err = health.Take(ctx, s.snapshot, s.request)
	}
	if err != nil {
		return nil, err
	}
	facts := health.Facts{Name: s.table.Name(), Thresholds: s.Thresholds, Spark: s.Spark, Capacity: s.Capacity}
	_, facts.Listed = s.table.(table.Unlogged)
	facts.History, err = s.snapshot.History(ctx, plan.HistoryDepth)
	if err != nil {
		s.note("The history could not be read: %v", err)
	}
	files, bytes, err := s.wholeTable(ctx, census)
	if err != nil {
		return nil, err
	}
	facts.Target = plan.ChooseTarget(s.TargetSize, census.Info, bytes, facts.History)
	s.deepenHistory(ctx, &facts)
	if _, isZone := s.snapshot.(table.LandingZone); !s.Brief && !isZone {
		facts.Vacuum = s.planVacuum(ctx, files)
		facts.Footers = s.readFooters(ctx, census)
	}
	report := census.Assess(facts)
	// A diagnosis must not call a table healthy that lacks a file, which only the plan of a vacuum shows.
	if s.Brief && s.Explain == Always && !facts.Listed && !causes.Unhealthy(report) {
		s.planVacuum(ctx, files)
	}
	report.Notes = s.notes
	report.Alerts = append(report.Alerts, s.alerts...)
	return report, ctx.Err()
}

// deepenHistory reads further back if a compaction has replaced the files whose times would show growth.
func (s *surveyor) deepenHistory(ctx context.Context, facts *health.Facts) {
	s.latelyCompacted = slices.ContainsFunc(facts.History, func(c table.Commit) bool { return c.Kind == table.Compacted })
	facts.Truncated = len(facts.History) == plan.HistoryDepth
	if !s.latelyCompacted || !facts.Truncated || health.ShowsPace(facts.History) {
		return
	}
	if deeper, err := s.snapshot.History(ctx, DefaultHistory); err == nil {
		facts.History = deeper
		facts.Truncated = len(deeper) == DefaultHistory
	}
}

// wholeTable counts the files that a filter leaves out too, since vacuum and the target size go by all of them.
func (s *surveyor) wholeTable(ctx context.Context, census *health.Census) (files, bytes int64, err error) {
	if s.request.Keep == nil {
		return census.Files, census.Bytes, nil
	}
	err = s.snapshot.Files(ctx, table.Scan{Summary: true}, func(file *table.File) error {
		files++
		bytes += file.Size
		return nil
	})
	return files, bytes, err
}

func (s *surveyor) planVacuum(ctx context.Context, files int64) *table.VacuumPlan {
	if files > largeTable && !s.Deep {
		s.note("What vacuum would free is not measured on a table of over %s, since it takes a full listing; pass --deep.",
			units.Plural(largeTable, "file"))
		return nil
	}
	vacuum, err := s.table.PlanVacuum(ctx, table.VacuumRequest{Now: s.Now})
	if errors.Is(err, sweep.ErrMissing) {
		_, cause, _ := strings.Cut(err.Error(), ", because ")
		s.alerts = append(s.alerts, health.Alert{Kind: health.MissingFile, Message: cause})
		return nil
	}
	if err != nil {
		s.note("What vacuum would free is unknown: %v", err)
		return nil
	}
	return vacuum
}

func (s *surveyor) explain(ctx context.Context, found Findings) (*causes.Diagnosis, error) {
	limit := cmp.Or(s.History, DefaultHistory)
	history, err := s.snapshot.History(ctx, limit)
	if err != nil {
		return nil, err
	}
	return causes.Explain(ctx, causes.Input{
		Snapshot: s.snapshot, Health: found.Report, History: history, Truncated: len(history) == limit,
		Keep: s.request.Keep, MaxDelay: s.MaxDelay, Now: s.Now, Offer: found.Offer,
	})
}
