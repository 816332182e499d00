package layout

import (
	"context"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/table"
)

const (
	// effectColumns is how many columns are looked at besides the keys. Delta keeps statistics for as many.
	effectColumns = 32
	lookupDraws   = 200
)

// Effect is the share of the bytes that a search for one value of a column reads, before and after an ordering.
type Effect struct {
	Column string  `json:"column"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Effects estimates what an order does to lookups by its keys, which come first, and by the other columns.
// It leaves out the columns that have no value in the sample, such as partition columns.
func Effects(ctx context.Context, source Source, order table.Order) ([]Effect, error) {
	others := flatColumns(source.Schema)
	var columns []health.Column
	var keys []int
	for i, key := range order.Keys {
		at := slices.IndexFunc(others, func(c health.Column) bool { return slices.Equal(c.Path, key.Path) })
		if at < 0 || !hasBounds(others[at]) {
			return nil, nil
		}
		columns = append(columns, others[at])
		keys = append(keys, i)
		others = slices.Delete(others, at, at+1)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	columns = append(columns, others[:min(len(others), effectColumns)]...)
	s, err := takeSample(ctx, source, columns)
	if err != nil {
		return nil, err
	}
	before := s.asStored()
	after := s.arranged(order.Curve, keys)
	var effects []Effect
	for i, column := range columns {
		if len(s.values[i]) == 0 {
			continue
		}
		lookups := make([]query, lookupDraws)
		for draw := range lookups {
			lookups[draw] = query{filters: []filter{{i, []span{s.typical(i, draw)}}}, weight: 1.0 / lookupDraws}
		}
		effects = append(effects, Effect{
			Column: strings.Join(column.Path, "."),
			Before: shareRead(before, lookups),
			After:  shareRead(after, lookups),
		})
	}
	return effects, nil
}
