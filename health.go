package desilt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// HealthOptions says what Health measures. What it leaves unset comes from the
// configuration file's health section, or else has a default.
type HealthOptions struct {
	Access
	// Partitions lists every partition, worst first.
	Partitions bool
	// Where is a SQL condition on partition columns.
	Where string
	// TargetSize is the file size that compaction would aim at.
	TargetSize int64
	Thresholds Thresholds
	// Cores and Spark describe the cluster whose read tasks are counted.
	Cores int64
	Spark map[string]string
	// Capacity is a size of Microsoft Fabric, such as "F64", for Direct Lake's limits.
	Capacity string
	// Lookups are the columns for which to work out what a search for one value reads.
	Lookups []string
	// Deep measures what vacuum would free even on tables of over 100,000 files.
	Deep bool
	// Why is how many of the worst tables get a diagnosis.
	Why int
	// Page gathers all that WriteHTML can show: the partitions, and a diagnosis of each unhealthy table.
	Page     bool
	Progress func(Progress)
}

// Thresholds say when a table gets an alert. Nil keeps the default.
type Thresholds struct {
	// A table over LargeTable (10 GB) should not average under SmallFile (32 MB).
	SmallFile, LargeTable *int64
	// A partition should not have over PartitionFiles (1,000).
	PartitionFiles *int64
	// A table under PartitionedTable (1 GB) should not be partitioned.
	PartitionedTable *int64
}

// The parts of a HealthResult.
type (
	// TableHealth is what is known of one table.
	TableHealth = survey.Findings
	// TableFailure is a table that could not be read.
	TableFailure = survey.Failure
)

// HealthResult ranks tables, worst first.
type HealthResult struct {
	Tables   []TableHealth  `json:"tables"`
	Failures []TableFailure `json:"failures"`

	page report.Page
}

// WriteHTML writes the result as one self-contained page. See HealthOptions.Page.
func (r *HealthResult) WriteHTML(w io.Writer) error { return report.Write(w, r.page) }

// Health measures every table under the roots, from metadata. A table that
// cannot be read does not stop the rest: the result then comes with ErrPartial.
func Health(ctx context.Context, roots []string, options HealthOptions) (*HealthResult, error) {
	request, err := options.survey()
	if err != nil {
		return nil, err
	}
	result := &HealthResult{Tables: []TableHealth{}, Failures: []TableFailure{}}
	firstFailure, err := result.gather(ctx, roots, options, request)
	switch {
	case err != nil:
		return nil, err
	case len(result.Tables) == 0 && len(result.Failures) == 1:
		return nil, firstFailure
	case len(options.Lookups) > 0 && len(result.Tables) == 1 && len(result.Tables[0].Lookups) < len(options.Lookups):
		return nil, failure.Usagef("%s: %s", result.Tables[0].Table, result.Tables[0].Notes[0])
	}
	survey.Rank(result.Tables)
	result.explainWorst(ctx, options, request)
	slices.SortFunc(result.Failures, func(a, b TableFailure) int { return strings.Compare(a.Table, b.Table) })
	result.page = report.Page{
		Where:    options.Where,
		Time:     request.Now,
		Tables:   slices.Clone(result.Tables),
		Failures: result.Failures,
	}
	for _, root := range roots {
		result.page.Roots = append(result.page.Roots, connect.Redact(root))
	}
	for i, found := range result.Tables {
		shown := *found.Report
		shown.Partitions = nil
		if options.Partitions {
			shown.Partitions = found.Worst()
		}
		result.Tables[i].Report = &shown
		if i >= options.Why {
			result.Tables[i].Diagnosis = nil
		}
	}
	return result, cmp.Or(ctx.Err(), result.outcome())
}

func (r *HealthResult) gather(
	ctx context.Context, roots []string, options HealthOptions, request survey.Options,
) (firstFailure, err error) {
	if len(roots) == 0 {
		return nil, failure.Usagef("name a table, or a folder or catalog to search")
	}
	file, err := options.config()
	if err != nil {
		return nil, err
	}
	located := make([]string, len(roots))
	for i, root := range roots {
		located[i] = file.Locate(root)
	}
	var mu sync.Mutex
	var files int64
	err = lake.Discover(ctx, located, options.lakeOptions(), func(name string, t table.Table, err error) error {
		var found TableHealth
		if err == nil {
			found, err = survey.Table(ctx, t, request)
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			r.Failures = append(r.Failures, TableFailure{Table: name, Error: err.Error()})
			firstFailure = cmp.Or(firstFailure, err)
			return ctx.Err()
		}
		if !options.Partitions && !options.Page {
			found.Partitions = nil
		}
		r.Tables = append(r.Tables, found)
		files += found.Files
		if options.Progress != nil {
			options.Progress(Progress{Stage: "measuring", Done: files})
		}
		return nil
	})
	return firstFailure, err
}

// explainWorst opens the worst tables again, since keeping every snapshot until the ranking is known would cost too much.
func (r *HealthResult) explainWorst(ctx context.Context, options HealthOptions, request survey.Options) {
	for i := range r.Tables[:max(0, min(options.Why, len(r.Tables)))] {
		if found := &r.Tables[i]; found.Diagnosis == nil {
			var err error
			found.Diagnosis, err = options.diagnose(ctx, found.Table, request)
			if err != nil {
				r.Failures = append(r.Failures, TableFailure{Table: found.Table, Error: err.Error()})
			}
		}
	}
}

func (r *HealthResult) outcome() error {
	switch {
	case len(r.Failures) == 0:
		return nil
	case len(r.Tables) == 0:
		return errors.New("no table could be read")
	}
	return failure.Partialf("%s could not be read, such as %s",
		units.Plural(len(r.Failures), "table"), r.Failures[0].Table)
}

// survey lays the options over the configuration file.
func (o HealthOptions) survey() (survey.Options, error) {
	request := survey.Options{Now: time.Now(), Where: o.Where, TargetSize: o.TargetSize, Lookups: o.Lookups, Deep: o.Deep}
	if o.Page {
		request.Explain = survey.IfUnhealthy
	}
	file, err := o.config()
	if err != nil {
		return request, err
	}
	settings, err := survey.LoadSettings(file)
	if err != nil {
		return request, err
	}
	override((*int64)(&settings.SmallFile), o.Thresholds.SmallFile)
	override((*int64)(&settings.LargeTable), o.Thresholds.LargeTable)
	override(&settings.PartitionFiles, o.Thresholds.PartitionFiles)
	override((*int64)(&settings.PartitionedTable), o.Thresholds.PartitionedTable)
	settings.Capacity = cmp.Or(o.Capacity, settings.Capacity)
	settings.Cores = cmp.Or(o.Cores, settings.Cores)
	maps.Copy(settings.Spark, o.Spark)
	err = settings.Apply(&request)
	return request, err
}

func override(target, value *int64) {
	if value != nil {
		*target = *value
	}
}
