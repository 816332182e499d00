package desilt

import (
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/eventlog"
	"github.com/desilt/desilt/internal/diagnose/layout"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/sql/filters"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// maxQueryText is the most SQL that one file may hold.
const maxQueryText = 16 * units.MB

// LayoutAdvice is the order in which a table's queries would read least. Its shares are estimates from a sample.
type LayoutAdvice struct {
	// Reads counts the times that the queries read the table.
	Reads int `json:"reads"`
	// Filters are the columns that they filter on, the most used first.
	Filters []FilteredColumn `json:"filters"`
	// ClusterBy is empty if no order is worth a rewrite.
	ClusterBy []string `json:"cluster_by"`
	// Before and After are the share of the table's bytes that a query reads, on average, from 0 to 1.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Command applies the order.
	Command string `json:"command,omitempty"`
}

// FilteredColumn counts the reads that filter on a column.
type FilteredColumn struct {
	Column string `json:"column"`
	Reads  int    `json:"reads"`
}

// OrderEffect estimates the share of the rewritten bytes that a search for one value of a column reads,
// from 0 to 1, before and after an ordering.
type OrderEffect struct {
	Column string  `json:"column"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

func publicAdvice(advice *layout.Advice) *LayoutAdvice {
	if advice == nil {
		return nil
	}
	filtered := make([]FilteredColumn, len(advice.Filters))
	for i, column := range advice.Filters {
		filtered[i] = FilteredColumn(column)
	}
	return &LayoutAdvice{
		Reads:     advice.Reads,
		Filters:   filtered,
		ClusterBy: advice.ClusterBy,
		Before:    advice.Before,
		After:     advice.After,
		Command:   advice.Command,
	}
}

// readQueries returns the table reads in files of SQL and in Spark event logs.
func (a Access) readQueries(ctx context.Context, names []string, now time.Time) ([]filters.Read, error) {
	var all []filters.Read
	for _, name := range names {
		reads, err := a.readQueryFile(ctx, name, now)
		if err != nil {
			return nil, fmt.Errorf("cannot read the queries in %s: %w", connect.Redact(name), err)
		}
		if len(reads) == 0 {
			return nil, failure.Usagef("%s holds no query that reads a table; give SQL text or a Spark event log",
				connect.Redact(name))
		}
		all = append(all, reads...)
	}
	return all, nil
}

func (a Access) readQueryFile(ctx context.Context, name string, now time.Time) ([]filters.Read, error) {
	s, location, err := connect.Open(ctx, name, a.lakeOptions().Store)
	if err != nil {
		return nil, err
	}
	if eventlog.IsLog(ctx, s, location) {
		return eventlog.Reads(ctx, s, location)
	}
	file, err := s.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxQueryText+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxQueryText {
		return nil, failure.Usagef("it is larger than the limit of %s; give a sample of it", units.FormatSize(maxQueryText))
	}
	return filters.Find(string(text), now)
}

// addOrderEffects says what a plan's order does to lookups. A sample that cannot be read costs only a note.
func (r *CompactResult) addOrderEffects(ctx context.Context, t table.Table, p *compact.Plan) {
	if len(p.Order.Keys) == 0 || len(p.Tasks) == 0 {
		return
	}
	effects, err := orderEffects(ctx, t, p)
	if err != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("the order's effect on lookups is unknown: %v", err))
	}
	for _, effect := range effects {
		r.Lookups = append(r.Lookups, OrderEffect(effect))
	}
}

func orderEffects(ctx context.Context, t table.Table, p *compact.Plan) ([]layout.Effect, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	source := layout.Source{
		Store:      t.Store(),
		Layout:     &p.Layout,
		Schema:     snapshot.Info().Schema,
		TargetSize: p.Target.Size,
	}
	// Each task orders its own rows, as if it were a partition.
	for _, task := range p.Tasks {
		source.Partitions = append(source.Partitions, task.Inputs)
	}
	return layout.Effects(ctx, source, p.Order)
}
