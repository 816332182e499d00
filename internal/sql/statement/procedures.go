package statement

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

type procedure struct {
	// parameters are in Spark's order. Those that only tune Spark are accepted and not read.
	parameters []string
	action     func(*arguments) any
}

var procedures = map[string]procedure{
	"rewrite_data_files": {[]string{"table", "strategy", "sort_order", "options", "where"}, rewriteDataFiles},
	"rewrite_manifests":  {[]string{"table", "use_caching", "spec_id"}, rewriteManifests},
	"expire_snapshots": {
		[]string{"table", "older_than", "retain_last", "max_concurrent_deletes", "stream_results", "snapshot_ids"},
		expireSnapshots,
	},
	"remove_orphan_files": {
		[]string{
			"table",
			"older_than",
			"location",
			"dry_run",
			"max_concurrent_deletes",
			"prefix_listing",
			"stream_results",
		},
		removeOrphanFiles,
	},
}

var rewriteOptions = []string{
	"target-file-size-bytes", "min-file-size-bytes", "max-file-size-bytes", "min-input-files", "rewrite-all",
	"max-file-group-size-bytes", "delete-file-threshold", "delete-ratio-threshold",
	// The rest tune Spark, or ask for what always happens.
	"max-concurrent-file-group-rewrites", "partial-progress.enabled", "partial-progress.max-commits",
	"partial-progress.max-failed-commits", "use-starting-sequence-number", "rewrite-job-order",
	"remove-dangling-deletes", "compression-factor", "shuffle-partitions-per-file", "var-length-contribution",
	"max-output-size",
}

func (c *call) statement(source string, now time.Time) (Statement, error) {
	path := c.Procedure.Path()
	name := strings.ToLower(path[len(path)-1])
	p, known := procedures[name]
	inSystem := (len(path) == 2 || len(path) == 3) && strings.EqualFold(path[len(path)-2], "system")
	if !known || !inSystem {
		return Statement{}, failure.Usagef("there is no procedure %s; in CATALOG.system there are %s",
			&c.Procedure, strings.Join(slices.Sorted(maps.Keys(procedures)), ", "))
	}
	a := &arguments{source: source, now: now, values: map[string]*value{}}
	a.bind(c.Arguments, p.parameters)
	s := Statement{Table: a.text("table"), DryRun: a.flag("dry_run"), Action: p.action(a)}
	if s.Table == "" {
		a.fail("table is required")
	}
	if a.err != nil {
		return Statement{}, failure.Usagef("%s: %w", name, a.err)
	}
	s.Table = inCatalog(path[:len(path)-2], s.Table)
	return s, nil
}

// inCatalog puts the procedure's catalog, if it names one, before a table's name that lacks it. A path stays a path.
func inCatalog(named []string, name string) string {
	parts := catalog.SplitName(name)
	if parts == nil || strings.Contains(name, "/") {
		return identifier.Unquote(name)
	}
	if len(parts) >= 3 && slices.Equal(parts[:1], named) {
		return catalog.JoinName(parts)
	}
	return catalog.JoinName(slices.Concat(named, parts))
}

func rewriteDataFiles(a *arguments) any {
	a.bindMap("options", rewriteOptions)
	action := Optimize{Where: a.text("where"), Policy: plan.Policy{
		TargetSize:   a.count("target-file-size-bytes"),
		SmallBelow:   a.count("min-file-size-bytes"),
		SplitAbove:   a.count("max-file-size-bytes"),
		MinFiles:     int(a.count("min-input-files")),
		Full:         a.flag("rewrite-all"),
		TaskSize:     a.count("max-file-group-size-bytes") / 2,
		MaxDeletes:   int(a.count("delete-file-threshold")),
		DeletedShare: a.number("delete-ratio-threshold"),
	}}
	strategy := strings.ToLower(a.text("strategy"))
	order := a.text("sort_order")
	switch {
	case strategy != "" && strategy != "binpack" && strategy != "sort":
		a.fail("strategy must be binpack or sort, not %q", strategy)
	case strategy == "binpack" && order != "":
		a.fail("sort_order needs the strategy sort")
	case order != "":
		var err error
		action.Policy.Order, err = ParseOrder(order)
		if err != nil {
			a.fail("%w", err)
		}
	case strategy == "sort":
		action.Policy.Order.Curve = table.Linear
	default:
		action.Unordered = true
	}
	return action
}

func rewriteManifests(a *arguments) any {
	var request table.ManifestRequest
	if a.values["spec_id"] != nil {
		request.SpecID = new(int(a.count("spec_id")))
	}
	return request
}

func expireSnapshots(a *arguments) any {
	request := table.ExpiryRequest{
		Now:        a.now,
		OlderThan:  a.moment("older_than"),
		RetainLast: int(a.count("retain_last")),
	}
	for _, item := range a.list("snapshot_ids") {
		id, err := strconv.ParseInt(a.literal("snapshot_ids", item), 10, 64)
		if err != nil {
			a.fail("snapshot_ids must be whole numbers")
		}
		request.SnapshotIDs = append(request.SnapshotIDs, id)
	}
	return request
}

func removeOrphanFiles(a *arguments) any {
	return table.OrphanRequest{Now: a.now, OlderThan: a.moment("older_than"), Location: a.text("location")}
}
