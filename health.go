package desilt

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/auto"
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
	check := &healthCheck{options: options, request: request}
	check.tableSearch = tableSearch[survey.Findings]{
		access:       options.Access,
		landingZones: true,
		read:         check.measure,
		onRead:       check.count,
	}
	if len(options.Exclude) > 0 {
		check.exclude = excluder
	}
	if err := check.run(ctx, roots); err != nil {
		return nil, err
	}
	// Among many tables, a lookup of a column that one lacks is only a note.
	if len(check.tables) == 1 && len(check.tables[0].Lookups) < len(options.Lookups) {
		return nil, failure.Usagef("%s: %s", check.tables[0].Table, check.tables[0].Notes[0])
	}
	survey.Rank(check.tables)
	check.explainWorst(ctx)
	return check.result(roots), cmp.Or(ctx.Err(), check.err())
}

// healthCheck is the state of one call of Health.
type healthCheck struct {
	tableSearch[survey.Findings]
	options HealthOptions
	request survey.Options
	// files counts those of the tables measured so far.
	files int64
}

func (c *healthCheck) measure(ctx context.Context, t table.Table) (survey.Findings, error) {
	found, err := survey.Table(ctx, t, c.request)
	if err == nil && !c.options.Partitions && !c.options.Page {
		found.Partitions = nil
	}
	return found, err
}

func (c *healthCheck) count(found survey.Findings) {
	c.files += found.Files
	if c.options.Progress != nil {
		c.options.Progress(Progress{Stage: Measuring, Done: c.files})
	}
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
			c.fail(found.Table, err)
		}
	}
}

// result lists only what the options ask for. Its page keeps all that was gathered.
func (c *healthCheck) result(roots []string) *HealthResult {
	result := &HealthResult{
		Tables:   make([]TableHealth, len(c.tables)),
		Failures: publicFailures(c.failures),
		Skipped:  append([]SkippedTable{}, c.skipped...),
		page:     report.Page{Where: c.options.Where, Time: c.request.Now, Tables: c.tables, Failures: c.failures},
	}
	result.page.Roots = redactAll(roots)
	for _, skipped := range c.skipped {
		result.page.Excluded = append(result.page.Excluded, report.Omission(skipped))
	}
	result.page.Excluded = append(result.page.Excluded, c.excluded...)
	for _, omitted := range c.excluded {
		result.Excluded = append(result.Excluded, omitted.Table)
	}
	for i, found := range c.tables {
		result.Tables[i] = c.tableHealth(*found.Report)
		result.Tables[i].Queries = publicAdvice(found.Advice)
		if i < c.options.Why {
			result.Tables[i].Diagnosis = diagnoses.Public(found.Diagnosis)
		}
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
