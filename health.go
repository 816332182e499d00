package desilt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/auto"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// HealthOptions say what Health measures. What it leaves unset comes from the
// configuration file's health section, or else has a default.
type HealthOptions struct {
	Access
	// Exclude leaves out the tables that match these patterns, which are written as for Auto.
	Exclude []string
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
	// Queries are files of SQL, or Spark event logs. Each table that they read gets a recommended order.
	Queries []string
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

// Health measures every table under the roots, from metadata. A table that
// cannot be read does not stop the rest: the result then comes with ErrPartial.
func Health(ctx context.Context, roots []string, options HealthOptions) (*HealthResult, error) {
	request, err := options.survey()
	if err != nil {
		return nil, err
	}
	request.Queries, err = options.readQueries(ctx, options.Queries, request.Now)
	if err != nil {
		return nil, err
	}
	excluder, err := auto.Excluder(options.Exclude)
	if err != nil {
		return nil, err
	}
	check := &healthCheck{options: options, request: request, excluder: excluder}
	if err := check.measure(ctx, roots); err != nil {
		return nil, err
	}
	if err := check.singleTableError(); err != nil {
		return nil, err
	}
	survey.Rank(check.tables)
	check.explainWorst(ctx)
	slices.SortFunc(check.failures, func(a, b survey.Failure) int { return strings.Compare(a.Table, b.Table) })
	slices.SortFunc(check.skipped, func(a, b SkippedTable) int { return strings.Compare(a.Table, b.Table) })
	return check.result(roots), cmp.Or(ctx.Err(), unreadTablesError(len(check.tables), check.failures))
}

// healthCheck is the state of one call of Health.
type healthCheck struct {
	options HealthOptions
	request survey.Options

	// mu guards the rest while tables are measured.
	mu         sync.Mutex
	tables     []survey.Findings
	files      int64
	failures   []survey.Failure
	skipped    []SkippedTable
	firstError error
	excluder   func(name string) string
	excluded   []report.Omission
}

func (a Access) locateRoots(roots []string) ([]string, error) {
	if len(roots) == 0 {
		return nil, failure.Usagef("name a table, or a folder or catalog to search")
	}
	file, err := a.config()
	if err != nil {
		return nil, err
	}
	return locateAll(file, nil, roots), nil
}

func (c *healthCheck) measure(ctx context.Context, roots []string) error {
	located, err := c.options.locateRoots(roots)
	if err != nil {
		return err
	}
	access := c.options.lakeOptions()
	access.LandingZones = true
	return lake.Discover(ctx, located, access, func(name string, t table.Table, err error) error {
		if skipped, ok := errors.AsType[*lake.Skipped](err); ok {
			c.addSkipped(skipped)
			return nil
		}
		if c.exclude(name) {
			return nil
		}
		var found survey.Findings
		if err == nil {
			found, err = survey.Table(ctx, t, c.request)
		}
		if err != nil {
			c.addFailure(name, err)
			return ctx.Err()
		}
		c.addTable(found)
		return nil
	})
}

// exclude reports whether a table is left out, and records it if so.
func (c *healthCheck) exclude(name string) bool {
	if len(c.options.Exclude) == 0 {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	reason := c.excluder(name)
	if reason != "" {
		c.excluded = append(c.excluded, report.Omission{Table: name, Reason: reason})
	}
	return reason != ""
}

func (c *healthCheck) addTable(found survey.Findings) {
	if !c.options.Partitions && !c.options.Page {
		found.Partitions = nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables = append(c.tables, found)
	c.files += found.Files
	if c.options.Progress != nil {
		c.options.Progress(Progress{Stage: Measuring, Done: c.files})
	}
}

func (c *healthCheck) addSkipped(skipped *lake.Skipped) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipped = append(c.skipped, SkippedTable{Table: skipped.Name, Reason: skipped.Reason})
}

func (c *healthCheck) addFailure(name string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = append(c.failures, survey.Failure{Table: name, Error: err.Error()})
	c.firstError = cmp.Or(c.firstError, err)
}

// singleTableError fails a call about just one table for what, among many, would be a failure or a note in the result.
func (c *healthCheck) singleTableError() error {
	if len(c.tables)+len(c.skipped) == 0 && len(c.failures) == 1 {
		return c.firstError
	}
	if len(c.tables) == 1 && len(c.tables[0].Lookups) < len(c.options.Lookups) {
		return failure.Usagef("%s: %s", c.tables[0].Table, c.tables[0].Notes[0])
	}
	return nil
}

// explainWorst opens the worst tables again. Keeping every snapshot until the ranking is known would cost too much.
func (c *healthCheck) explainWorst(ctx context.Context) {
	for i := range min(c.options.Why, len(c.tables)) {
		found := &c.tables[i]
		if found.Diagnosis != nil {
			continue
		}
		var err error
		found.Diagnosis, err = c.options.diagnose(ctx, found.Table, c.request)
		if err != nil {
			c.addFailure(found.Table, err)
		}
	}
}

// unreadTablesError is the error of a search that read some tables, and failed on others.
func unreadTablesError(read int, failures []survey.Failure) error {
	switch {
	case len(failures) == 0:
		return nil
	case read == 0:
		return errors.New("no table could be read")
	}
	return failure.Partialf("%s could not be read, such as %s", units.Plural(len(failures), "table"), failures[0].Table)
}

// result lists only what the options ask for. Its page keeps all that was gathered.
func (c *healthCheck) result(roots []string) *HealthResult {
	result := &HealthResult{
		Tables:   make([]TableHealth, len(c.tables)),
		Failures: make([]TableFailure, len(c.failures)),
		Skipped:  append([]SkippedTable{}, c.skipped...),
		page:     report.Page{Where: c.options.Where, Time: c.request.Now, Tables: c.tables, Failures: c.failures},
	}
	slices.SortFunc(c.excluded, func(a, b report.Omission) int { return strings.Compare(a.Table, b.Table) })
	result.page.Excluded = c.excluded
	for _, omitted := range c.excluded {
		result.Excluded = append(result.Excluded, omitted.Table)
	}
	for _, root := range roots {
		result.page.Roots = append(result.page.Roots, connect.Redact(root))
	}
	for i, found := range c.tables {
		result.Tables[i] = c.tableHealth(*found.Report)
		result.Tables[i].Queries = publicAdvice(found.Advice)
		if i < c.options.Why {
			result.Tables[i].Diagnosis = diagnoses.Public(found.Diagnosis)
		}
	}
	for i, failed := range c.failures {
		result.Failures[i] = TableFailure(failed)
	}
	return result
}

func (c *healthCheck) tableHealth(measured health.Report) TableHealth {
	if c.options.Partitions {
		measured.Partitions = measured.Worst()
	} else {
		measured.Partitions = nil
	}
	public := tableHealths.Public(&measured)
	for i := range public.Partitions {
		public.Partitions[i].label = measured.Partitions[i].Label()
	}
	return *public
}

// survey lays the options over the configuration file.
func (o HealthOptions) survey() (survey.Options, error) {
	request := survey.Options{
		Now:        time.Now(),
		Where:      o.Where,
		TargetSize: o.TargetSize,
		Lookups:    o.Lookups,
		Deep:       o.Deep,
		Commands:   o.commands(),
	}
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
