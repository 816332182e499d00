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

// The parts of Auto's options and result.
type (
	// Budget bounds the bytes and the time of one cycle.
	Budget = auto.Budget
	// Decision is what Auto did about a table, or did not do, and why.
	Decision = auto.Decision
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
	// Include and Exclude are patterns of table names.
	Include, Exclude []string
	// InPlace names each plain folder whose files may be swapped.
	InPlace []string
	// Skip names actions: "compact", "cluster", "checkpoint", "analyze" or "vacuum".
	Skip []string
	// MaxSmallFiles is how many small files a partition may have while it is written, 100 by default.
	MaxSmallFiles *int
	// SettleAfter is how long a partition is quiet before all its small files are merged, an hour by default.
	SettleAfter *time.Duration
	// Decided is told of each decision as it is made, and Listening of the server's URL.
	Decided   func(Decision)
	Listening func(url string)
	Progress  func(Progress)
}

// AutoResult is what Auto did or, in a dry run, would do.
type AutoResult struct {
	Cycles int `json:"cycles"`
	// Tables counts those that were last found under the roots.
	Tables int `json:"tables"`
	auto.Work
	DryRun bool `json:"dry_run"`
	// Decisions are those of a single cycle, by table. A service keeps none.
	Decisions []Decision `json:"decisions"`
	Requests  *Requests  `json:"requests,omitempty"`
}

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
	if options.single() {
		service.Cycle(ctx)
		err = cmp.Or(ctx.Err(), service.Err())
	} else if err := options.serve(ctx, service); err != nil {
		return nil, err
	}
	slices.SortStableFunc(result.Decisions, func(a, b Decision) int { return strings.Compare(a.Table, b.Table) })
	status := service.Status()
	result.Cycles = status.Cycles
	result.Tables = len(status.Tables)
	result.Work = status.Work
	result.Requests = access.Store.Meter.Requests()
	return result, err
}

func (o AutoOptions) single() bool { return o.Once || o.DryRun }

func (o AutoOptions) service(settings auto.Settings, access lake.Options, result *AutoResult) (*auto.Service, error) {
	engine, err := o.engineOptions(o.Progress)
	if err != nil {
		return nil, err
	}
	inPlace := access
	inPlace.InPlace = true
	options := auto.Options{
		Settings: settings, DryRun: o.DryRun, Now: time.Now, Engine: engine, Rewrite: compact.Execute,
		Find: func(ctx context.Context, visit lake.Visit) error {
			return lake.Discover(ctx, settings.Roots, access, visit)
		},
		Claims: func(ctx context.Context, progress func()) (*sweep.Claims, error) {
			return lake.Claims(ctx, settings.Roots, access, progress)
		},
		OpenInPlace: func(ctx context.Context, name string) (table.Table, error) { return lake.Open(ctx, name, inPlace) },
		Decided: func(d Decision) {
			if o.single() {
				result.Decisions = append(result.Decisions, d)
			}
			if o.Decided != nil {
				o.Decided(d)
			}
		},
	}
	if settings.Listen != "" {
		measures, err := HealthOptions{Access: o.Access}.survey()
		if err != nil {
			return nil, err
		}
		options.Survey = &measures
		measures.Brief = true
		measures.Explain = survey.IfUnhealthy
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
	if err == nil {
		err = file.Section("auto", &s)
	}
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
	s.Budget = cmp.Or(o.Budget, s.Budget)
	s.Listen = cmp.Or(o.Listen, s.Listen)
	s.MaxSmallFiles = cmp.Or(o.MaxSmallFiles, s.MaxSmallFiles)
	s.SettleAfter = cmp.Or((*units.Duration)(o.SettleAfter), s.SettleAfter)
	switch {
	case len(s.Roots) == 0:
		err = failure.Usagef(
			"name a table, or a folder or catalog to search, here or as roots in the configuration file's auto section")
	case o.single() && o.Listen != "":
		err = failure.Usagef("--listen is for a service, and --once and --dry-run end after one cycle; leave one out")
	case o.single():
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
