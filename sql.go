package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/sql/statement"
	"github.com/desilt/desilt/internal/table"
)

// SQLOptions are the options of SQL.
type SQLOptions struct {
	Access
	Resources
	// AllowShortRetention and UnknownFiles are as in VacuumOptions.
	AllowShortRetention bool
	UnknownFiles        bool
	DryRun              bool
	Progress            func(Progress)
	// Warn is as in CompactOptions.
	Warn func(warnings []string)
}

// PropertiesResult is what ALTER TABLE set or, in a dry run, would set.
type PropertiesResult struct {
	Table      string            `json:"table"`
	Properties map[string]string `json:"properties"`
	// Version is the new version, or empty if nothing was committed.
	Version string `json:"version,omitempty"`
	DryRun  bool   `json:"dry_run"`
}

// ManifestsResult is what rewrite_manifests did or, in a dry run, would do.
type ManifestsResult struct {
	Table string `json:"table"`
	ManifestOutcome
	DryRun bool `json:"dry_run"`
}

// ManifestOutcome counts the manifests of a ManifestsResult.
type ManifestOutcome struct {
	// Version is the new version, or empty if nothing was committed.
	Version string `json:"version,omitempty"`
	// Rewritten counts the old manifests, and Added those that replace them.
	Rewritten int `json:"manifests_rewritten"`
	Added     int `json:"manifests_added"`
	// DeadDeletes counts the delete files dropped because they apply to no data file.
	DeadDeletes int `json:"delete_files_removed"`
}

// SQLResult is the result of a statement. Its type depends on the statement:
//
//	*CompactResult     OPTIMIZE, rewrite_data_files
//	*VacuumResult      VACUUM, expire_snapshots, remove_orphan_files
//	*AnalyzeResult     ANALYZE TABLE
//	*DetailResult      DESCRIBE DETAIL
//	*HistoryResult     DESCRIBE HISTORY
//	*PropertiesResult  ALTER TABLE SET TBLPROPERTIES
//	*LayoutResult      any other ALTER TABLE
//	*ManifestsResult   rewrite_manifests
//	*ScriptResult      several statements
type SQLResult interface{ sqlResult() }

func (*CompactResult) sqlResult()    {}
func (*VacuumResult) sqlResult()     {}
func (*AnalyzeResult) sqlResult()    {}
func (*DetailResult) sqlResult()     {}
func (*HistoryResult) sqlResult()    {}
func (*PropertiesResult) sqlResult() {}
func (*LayoutResult) sqlResult()     {}
func (*ManifestsResult) sqlResult()  {}

func runStatement(ctx context.Context, s statement.Statement, options SQLOptions) (SQLResult, error) {
	options.DryRun = options.DryRun || s.DryRun
	switch action := s.Action.(type) {
	case statement.Optimize:
		request := compact.Request{Where: action.Where, Policy: action.Policy, Unordered: action.Unordered}
		return asSQLResult(options.forCompact().run(ctx, s.Table, request))
	case statement.Analyze:
		return asSQLResult(Analyze(ctx, s.Table, options.forAnalyze()))
	case statement.Vacuum:
		vacuumOptions := options.forVacuum()
		vacuumOptions.Retain = action.Retain
		return asSQLResult(Vacuum(ctx, s.Table, vacuumOptions))
	case table.ExpiryRequest, table.OrphanRequest:
		makePlan := func(t table.Table) (*table.VacuumPlan, error) { return options.planExpiry(ctx, t, action) }
		return asSQLResult(options.forVacuum().run(ctx, s.Table, makePlan))
	}
	t, err := options.open(ctx, s.Table)
	if err != nil {
		return nil, err
	}
	switch action := s.Action.(type) {
	case statement.History:
		return asSQLResult(describeHistory(ctx, t, action.Limit))
	case statement.SetProperties:
		return asSQLResult(options.setProperties(ctx, t, action))
	case statement.Arrange:
		return asSQLResult(options.arrange(ctx, t, action))
	case table.ManifestRequest:
		return asSQLResult(options.rewriteManifests(ctx, t, action))
	}
	return asSQLResult(describeDetail(ctx, t))
}

// asSQLResult turns a nil pointer into a nil interface, which a plain conversion would not.
func asSQLResult[Pointer interface {
	comparable
	SQLResult
}](result Pointer, err error) (SQLResult, error) {
	var none Pointer
	if result == none {
		return nil, err
	}
	return result, err
}

func (o SQLOptions) forCompact() CompactOptions {
	return CompactOptions{Access: o.Access, Resources: o.Resources, DryRun: o.DryRun, Progress: o.Progress}
}

func (o SQLOptions) forAnalyze() AnalyzeOptions {
	return AnalyzeOptions{Access: o.Access, DryRun: o.DryRun, Progress: o.Progress}
}

func (o SQLOptions) forVacuum() VacuumOptions {
	return VacuumOptions{
		Access:              o.Access,
		AllowShortRetention: o.AllowShortRetention,
		UnknownFiles:        o.UnknownFiles,
		DryRun:              o.DryRun,
		Progress:            o.Progress,
	}
}

func (o SQLOptions) planExpiry(ctx context.Context, t table.Table, action any) (*table.VacuumPlan, error) {
	procedures, ok := t.(table.Procedures)
	if !ok {
		return nil, failure.Refusef("the procedure is for Iceberg tables, and %s is not one; use VACUUM", t.Name())
	}
	if request, ok := action.(table.OrphanRequest); ok {
		request.AllowShort = o.AllowShortRetention
		request.UnknownFiles = o.UnknownFiles
		return procedures.PlanOrphans(ctx, request)
	}
	return procedures.PlanExpiry(ctx, action.(table.ExpiryRequest))
}

func (o SQLOptions) rewriteManifests(
	ctx context.Context, t table.Table, request table.ManifestRequest,
) (*ManifestsResult, error) {
	procedures, ok := t.(table.Procedures)
	if !ok {
		return nil, failure.Refusef("%s has no manifests; the procedure is for Iceberg tables", t.Name())
	}
	request.DryRun = o.DryRun
	outcome, err := procedures.RewriteManifests(ctx, request)
	if err != nil {
		return nil, err
	}
	return &ManifestsResult{Table: t.Name(), ManifestOutcome: ManifestOutcome(outcome), DryRun: o.DryRun}, nil
}

func (o SQLOptions) setProperties(
	ctx context.Context, t table.Table, properties map[string]string,
) (*PropertiesResult, error) {
	logged, ok := t.(table.Logged)
	if !ok {
		return nil, failure.Refusef("the properties of %s cannot be set here; use the engine that writes it", t.Name())
	}
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := snapshot.Permit(ctx, table.Configure); err != nil {
		return nil, err
	}
	if err := logged.CheckProperties(properties); err != nil {
		return nil, err
	}
	result := &PropertiesResult{Table: t.Name(), Properties: properties, DryRun: o.DryRun}
	if o.DryRun {
		return result, nil
	}
	outcome, err := logged.SetProperties(ctx, properties)
	if err != nil {
		return nil, err
	}
	result.Version = outcome.Version
	return result, nil
}
