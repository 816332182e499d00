package delta

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// MissingStats implements table.Logged. The files have no Deletes, because statistics cover deleted rows too.
func (t *Table) MissingStats(ctx context.Context) (files []table.File, base string, err error) {
	s, err := t.refresh(ctx)
	if err == nil {
		err = s.Permit(ctx, table.Analyze)
	}
	if err != nil {
		return nil, "", err
	}
	t.planned.Store(s)
	columns := slices.DeleteFunc(s.statsColumns(table.Order{}),
		func(c statsColumn) bool { return !bounded(&c.field.Type) })
	builder := s.newFileBuilder(table.Scan{})
	err = s.replay(ctx, needs{paths: true, details: true, stats: true}, func(a *fileAction) error {
		if !lacksStats(a, columns) {
			return nil
		}
		var file table.File
		_, err := builder.build(a, &file)
		file.Deletes = nil
		files = append(files, file)
		return err
	})
	return files, s.info.Version, err
}

// lacksStats asks for bounds only of exact numbers, since others may have been left out as unsafe.
func lacksStats(a *fileAction, columns []statsColumn) bool {
	stats := []byte(a.stats)
	nullCounts := lookup(stats, "nullCount")
	lows := lookup(stats, "minValues")
	return a.rows < 0 || a.rows > 0 && slices.ContainsFunc(columns, func(c statsColumn) bool {
		nulls := lookupCount(nullCounts, c.stored...)
		exact := c.field.Kind == schema.Int || c.field.Kind == schema.Decimal
		return nulls < 0 || exact && nulls < a.rows && lookup(lows, c.stored...) == nil
	})
}

// SetStats implements table.Logged.
func (t *Table) SetStats(
	ctx context.Context, base string, files []table.File, stats []table.NewFile,
) (table.Outcome, error) {
	inputs := make([]table.Rewrite, len(files))
	for i := range files {
		if files[i].Rows >= 0 && files[i].Rows != stats[i].Rows {
			return table.Outcome{}, fmt.Errorf("%s holds %d rows where the log records %d; restore the file",
				files[i].Path, stats[i].Rows, files[i].Rows)
		}
		inputs[i].Removed = files[i : i+1]
	}
	claims, err := t.newClaims(ctx, base, inputs)
	if err != nil {
		return table.Outcome{}, err
	}
	version, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		if err := claims.advance(ctx, s); err != nil {
			return nil, err
		}
		d := &draft{
			info: commitInfo{
				Operation:      "COMPUTE STATS",
				Parameters:     map[string]string{"predicate": "[]"},
				IsolationLevel: "SnapshotIsolation",
			},
		}
		writer := s.newStatsWriter(table.Order{})
		err := t.eachInput(inputs, func(i int, a *fileAction) error {
			if claims.open(i) {
				a.stats = writer.spell(&stats[i], a.extras().vector != nil)
				a.rows = stats[i].Rows
				d.adds = append(d.adds, *a)
			}
			return nil
		})
		if err != nil || len(d.adds) == 0 {
			return nil, err
		}
		return d, s.Permit(ctx, table.Analyze)
	})
	return claims.outcome(version), claims.explain(err)
}
