package desilt

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/config"
	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/auto"
	"github.com/desilt/desilt/internal/maintain/auto/monitor"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

// AutoOptions say how tables are maintained. What they leave unset comes from
// the configuration file's auto section, and their lists add to its lists.
type AutoOptions struct {
	Access
	Resources
	// Once does one cycle, and DryRun only plans one.
	Once, DryRun bool
	// Every is the pause between cycles, a minute by default.
	Every  time.Duration
	Budget Budget
	// Listen is a port or an address at which a service shows its metrics, health and report.
	Listen string
	// MetricsFile is where a single cycle leaves its metrics, in Prometheus's text format.
	MetricsFile string
	// Include and Exclude are patterns of table names.
	Include, Exclude []string
	// InPlace names each plain folder whose files may be swapped.
	InPlace []string
	// Skip names the actions that are never taken.
	Skip []Action
	// MaxSmallFiles is how many small files a partition may have while it is written, 100 by default.
	MaxSmallFiles *int
	// SettleAfter is how long a partition is quiet before all its small files are merged, an hour by default.
	SettleAfter *time.Duration
	// Where is a SQL condition that selects the partitions to compact.
	Where string
	// BesideMerges commits at any time, which can fail a MERGE, UPDATE or DELETE that is running.
	BesideMerges bool
	// Decided is told of each decision that does not just repeat the last one. Calls do not overlap.
	Decided func(Decision)
	// Listening is told the server's URL, once it accepts requests.
	Listening func(url string)
	Progress  func(Progress)
}

// Budget bounds the work of one cycle. A zero field is no bound, except that a service's Time is 10 minutes.
type Budget struct {
	// Bytes is the most data that is read to be rewritten or analyzed.
	Bytes int64
	// Time is how long new work may be started.
	Time time.Duration
}

// Set reads a size, a duration, or both with a comma between, as in "20GB,10m".
func (b *Budget) Set(text string) error { return (*auto.Budget)(b).Set(text) }

// UnmarshalText reads what Set does.
func (b *Budget) UnmarshalText(text []byte) error { return b.Set(string(text)) }

// Type names the value in the help of a flag.
func (b Budget) Type() string { return auto.Budget(b).Type() }

// String spells the budget as Set reads it.
func (b Budget) String() string { return auto.Budget(b).String() }

// Auto does all the maintenance that pays on the tables under the roots. As a
// service it runs until ctx ends, outlives failing tables and returns no error
// then. A single cycle returns ErrPartial if only some of its work failed.
func Auto(ctx context.Context, roots []string, options AutoOptions) (*AutoResult, error) {
	settings, err := options.settings(roots)
	if err != nil {
		return nil, err
	}
	access := options.lakeOptions()
	result := &AutoResult{DryRun: options.DryRun, Decisions: []Decision{}}
	service, err := options.service(settings, access, result)
	if err != nil {
		return nil, err
	}
	if options.oneCycle() {
		service.Cycle(ctx)
		err = cmp.Or(ctx.Err(), service.Err())
		if options.MetricsFile != "" {
			err = cmp.Or(monitor.WriteMetrics(options.MetricsFile, service), err)
		}
	} else {
		err = options.serve(ctx, service)
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(result.Decisions, func(a, b Decision) int { return strings.Compare(a.Table, b.Table) })
	status := service.Status()
	result.Cycles = status.Cycles
	result.Tables = len(status.Tables)
	result.Work = Work(status.Work)
	result.Requests = requestsSent(access)
	return result, err
}

func (o AutoOptions) oneCycle() bool { return o.Once || o.DryRun }

func (o AutoOptions) service(settings auto.Settings, access lake.Options, result *AutoResult) (*auto.Service, error) {
	engine, err := o.engineOptions(o.Progress)
	if err != nil {
		return nil, err
	}
	inPlace := access
	inPlace.InPlace = true
	options := auto.Options{
		Settings: settings,
		DryRun:   o.DryRun,
		Now:      time.Now,
		Engine:   engine,
		Rewrite:  compact.Execute,
		Find: func(ctx context.Context, visit lake.Visit) error {
			return lake.Discover(ctx, settings.Roots, access, visit)
		},
		Claims: func(ctx context.Context, progress func()) (*sweep.Claims, error) {
			return lake.Claims(ctx, settings.Roots, access, progress)
		},
		OpenInPlace: func(ctx context.Context, name string) (table.Table, error) {
			return lake.Open(ctx, name, inPlace)
		},
		Decided: func(made auto.Decision) {
			d := *decisions.Public(&made)
			if o.oneCycle() {
				result.Decisions = append(result.Decisions, d)
			}
			if o.Decided != nil {
				o.Decided(d)
			}
		},
	}
	if settings.Listen != "" || o.MetricsFile != "" {
		measures, err := HealthOptions{Access: o.Access}.survey()
		if err != nil {
			return nil, err
		}
		measures.Brief = true
		measures.Explain = survey.IfUnhealthy
		options.Survey = &measures
	}
	return auto.New(options)
}

func (o AutoOptions) serve(ctx context.Context, service *auto.Service) error {
	if service.Listen != "" {
		var shown []string
		for _, root := range service.Roots {
			shown = append(shown, connect.Redact(root))
		}
		server, err := monitor.Start(service.Listen, service, shown)
		if err != nil {
			return err
		}
		defer server.Close()
		if o.Listening != nil {
			o.Listening(server.URL)
		}
	}
	service.Run(ctx)
	return nil
}

// settings lays the options over the configuration file.
func (o AutoOptions) settings(roots []string) (s auto.Settings, err error) {
	file, err := o.config()
	if err != nil {
		return s, err
	}
	err = file.Section("auto", &s)
	if err != nil {
		return s, err
	}
	s.Roots = locateAll(file, s.Roots, nil)
	if len(roots) > 0 {
		s.Roots = locateAll(file, nil, roots)
	}
	s.Include = locateAll(file, s.Include, o.Include)
	s.Exclude = locateAll(file, s.Exclude, o.Exclude)
	s.InPlace = locateAll(file, s.InPlace, o.InPlace)
	for i := range s.Rules {
		s.Rules[i].Match = locateAll(file, []string{s.Rules[i].Match}, nil)[0]
	}
	for _, action := range o.Skip {
		s.Skip = append(s.Skip, auto.Action(action))
	}
	s.Every = cmp.Or(units.Duration(o.Every), s.Every)
	s.Budget = cmp.Or(auto.Budget(o.Budget), s.Budget)
	s.Listen = cmp.Or(o.Listen, s.Listen)
	s.MaxSmallFiles = cmp.Or(o.MaxSmallFiles, s.MaxSmallFiles)
	s.SettleAfter = cmp.Or((*units.Duration)(o.SettleAfter), s.SettleAfter)
	if o.Where != "" {
		s.Where = &o.Where
	}
	if o.BesideMerges {
		s.BesideMerges = &o.BesideMerges
	}
	switch {
	case len(s.Roots) == 0:
		err = failure.Usagef(
			"name a table, or a folder or catalog to search, here or as roots in the configuration file's auto section")
	case o.MetricsFile != "" && (!o.Once || o.DryRun):
		err = failure.Usagef("--metrics-file is for a real run with --once; a service has --listen")
	case o.oneCycle() && o.Listen != "":
		err = failure.Usagef("--listen is for a service, and --once and --dry-run end after one cycle; leave one out")
	case o.oneCycle():
		s.Listen = ""
	default:
		s.Budget.Time = cmp.Or(s.Budget.Time, auto.DefaultServiceTime)
	}
	return s, err
}

// locateAll resolves table names. In the file, a path that starts with a dot is relative to it.
func locateAll(file *config.File, inFile, given []string) (located []string) {
	for i, name := range slices.Concat(inFile, given) {
		if i < len(inFile) && strings.HasPrefix(name, ".") {
			name = filepath.Dir(file.Path) + "/" + name
			if !filepath.IsAbs(name) {
				name = "./" + name
			}
		}
		located = append(located, file.Locate(name))
	}
	return located
}
