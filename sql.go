package desilt

import (
	"context"
	"time"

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
}

// PropertiesResult is what ALTER TABLE set or, in a dry run, would set.
type PropertiesResult struct {
	Table      string            `json:"table"`
	Properties map[string]string `json:"properties"`
	Version    string            `json:"version,omitempty"`
	DryRun     bool              `json:"dry_run"`
}

// ManifestsResult is what rewrite_manifests did or, in a dry run, would do.
type ManifestsResult struct {
	Table string `json:"table"`
	table.ManifestOutcome
	DryRun bool `json:"dry_run"`
}

// SQL runs one maintenance statement, as Spark spells it. The result is nil or one of:
//
//	*CompactResult     OPTIMIZE, rewrite_data_files
//	*VacuumResult      VACUUM, expire_snapshots, remove_orphan_files
//	*AnalyzeResult     ANALYZE TABLE
//	*DetailResult      DESCRIBE DETAIL
//	*HistoryResult     DESCRIBE HISTORY
//	*PropertiesResult  ALTER TABLE SET TBLPROPERTIES
//	*ManifestsResult   rewrite_manifests
func SQL(ctx context.Context, text string, options SQLOptions) (any, error) {
	s, err := statement.Parse(text, time.Now())
	if err != nil {
		return nil, err
	}
	o := options
	o.DryRun = o.DryRun || s.DryRun
	sweeper := VacuumOptions{
		Access: o.Access, AllowShortRetention: o.AllowShortRetention, UnknownFiles: o.UnknownFiles,
		DryRun: o.DryRun, Progress: o.Progress,
	}
	switch action := s.Action.(type) {
	case statement.Optimize:
		compactor := CompactOptions{Access: o.Access, Resources: o.Resources, DryRun: o.DryRun, Progress: o.Progress}
		return untyped(
			compactor.run(ctx, s.Table,
				compact.Request{Where: action.Where, Policy: action.Policy, Unordered: action.Unordered}),
		)
	case statement.Analyze:
		return untyped(Analyze(ctx, s.Table, AnalyzeOptions{Access: o.Access, DryRun: o.DryRun, Progress: o.Progress}))
	case statement.Vacuum:
		sweeper.Retain = action.Retain
		return untyped(Vacuum(ctx, s.Table, sweeper))
	case table.ExpiryRequest, table.OrphanRequest:
		return untyped(
			sweeper.sweep(ctx, s.Table,
				func(t table.Table) (*table.VacuumPlan, error) { return o.planExpiry(ctx, t, action) }),
		)
	}
	t, err := o.open(ctx, s.Table)
	if err != nil {
		return nil, err
	}
	switch action := s.Action.(type) {
	case statement.History:
		return untyped(describeHistory(ctx, t, action.Limit))
	case statement.SetProperties:
		return untyped(o.setProperties(ctx, t, action))
	case table.ManifestRequest:
		return untyped(o.rewriteManifests(ctx, t, action))
	}
	return untyped(describeDetail(ctx, t))
}

// untyped keeps a nil result nil.
func untyped[R any](result *R, err error) (any, error) {
	if result == nil {
		return nil, err
	}
	return result, err
}

func (o SQLOptions) planExpiry(ctx context.Context, t table.Table, action any) (*table.VacuumPlan, error) {
	expirer, ok := t.(table.Procedures)
	if !ok {
		return nil, failure.Refusef("the procedure is for Iceberg tables, and %s is not one; use VACUUM", t.Name())
	}
	if request, ok := action.(table.OrphanRequest); ok {
		request.AllowShort = o.AllowShortRetention
		request.UnknownFiles = o.UnknownFiles
		return expirer.PlanOrphans(ctx, request)
	}
	return expirer.PlanExpiry(ctx, action.(table.ExpiryRequest))
}

func (o SQLOptions) rewriteManifests(
	ctx context.Context, t table.Table, request table.ManifestRequest,
) (*ManifestsResult, error) {
	rewriter, ok := t.(table.Procedures)
	if !ok {
		return nil, failure.Refusef("%s has no manifests; the procedure is for Iceberg tables", t.Name())
	}
	request.DryRun = o.DryRun
	outcome, err := rewriter.RewriteManifests(ctx, request)
	if err != nil {
		return nil, err
	}
	return &ManifestsResult{Table: t.Name(), ManifestOutcome: outcome, DryRun: o.DryRun}, nil
}

func (o SQLOptions) setProperties(
	ctx context.Context, t table.Table, properties map[string]string,
) (*PropertiesResult, error) {
	configurer, ok := t.(table.Logged)
	if !ok {
		return nil, failure.Refusef("the properties of %s cannot be set here; use the engine that writes it", t.Name())
	}
	snapshot, err := t.Snapshot(ctx)
	if err == nil {
		err = snapshot.Permit(ctx, table.Configure)
	}
	if err == nil {
		err = configurer.CheckProperties(properties)
	}
	var outcome table.Outcome
	if err == nil && !o.DryRun {
		outcome, err = configurer.SetProperties(ctx, properties)
	}
	if err != nil {
		return nil, err
	}
	return &PropertiesResult{Table: t.Name(), Properties: properties, Version: outcome.Version, DryRun: o.DryRun}, nil
}
