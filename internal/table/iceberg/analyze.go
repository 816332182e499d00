package iceberg

import (
	"context"
	"fmt"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// MissingStats implements table.Logged. The files come without deletes, because metrics cover deleted rows too.
func (t *Table) MissingStats(ctx context.Context) (files []table.File, base string, err error) {
	s, err := t.permitted(ctx, table.Analyze)
	if err != nil {
		return nil, "", err
	}
	columns := s.measuredColumns()
	err = s.scan(ctx, table.Scan{}, func(file *table.File, e *manifest.Entry) error {
		if e.Format == manifest.Parquet && !e.Encrypted && lacksMetrics(e, columns) {
			file.Deletes = nil
			file.DeletedRows = 0
			files = append(files, *file)
		}
		return nil
	})
	return files, version(s.Head()), err
}

// lacksMetrics ignores columns that are newer than all those with metrics, since the file probably predates them.
func lacksMetrics(e *manifest.Entry, columns map[int32]measured) bool {
	var newestPresent, oldestMissing int32
	for id, column := range columns {
		nulls := e.Metrics.Count(manifest.NullCounts, id)
		switch {
		case column.mode == noMetrics:
		case nulls == manifest.None:
			if oldestMissing == 0 || id < oldestMissing {
				oldestMissing = id
			}
		case column.mode > countsOnly && nulls < e.Rows && lacksBounds(e, column.Field, nulls):
			return true
		default:
			newestPresent = max(newestPresent, id)
		}
	}
	return oldestMissing != 0 && (newestPresent == 0 || oldestMissing < newestPresent)
}

// lacksBounds passes over the bounds that metricsOf may leave out: of UUIDs, and of floats that may all be NaN.
func lacksBounds(e *manifest.Entry, column *schema.Field, nulls int64) bool {
	if column.Annotation == schema.UUID || e.Metrics.Bound(manifest.LowerBounds, column.ID) != nil {
		return false
	}
	if column.Kind != schema.Float {
		return true
	}
	nans := e.Metrics.Count(manifest.NaNCounts, column.ID)
	return nans != manifest.None && nulls+nans < e.Rows
}

// SetStats implements table.Logged. Files never change, so statistics hold for as long as a file is live.
func (t *Table) SetStats(
	ctx context.Context, _ string, files []table.File, stats []table.NewFile,
) (table.Outcome, error) {
	c := newCensus()
	for i := range files {
		c.wanted[files[i].Path] = true
	}
	return commit(ctx, t.refresh, table.Analyze, func(s *snapshot, d *draft) (*metadata.Change, table.Outcome, error) {
		outcome := table.Outcome{Lost: map[int]string{}}
		changes := edits{}
		columns := s.measuredColumns()
		if err := c.take(ctx, s); err != nil {
			return nil, outcome, err
		}
		for i := range files {
			entries := c.found[files[i].Path]
			if files[i].Handle != s.handle() || len(entries) != 1 || !unchanged(&files[i], &entries[0].Entry) {
				outcome.Lost[i] = "another writer changed the file or the schema"
				continue
			}
			if stats[i].Rows != files[i].Rows {
				return nil, outcome, fmt.Errorf("%s: %s holds %d rows where its manifest lists %d; restore the file",
					t.name, files[i].Path, stats[i].Rows, files[i].Rows)
			}
			changes.set(entries[0], edit{new(metricsOf(&stats[i], columns))})
		}
		if len(changes) == 0 {
			return nil, outcome, nil
		}
		outcome.Version = version(d.snapshotID)
		next, _, err := d.editManifests(ctx, s, c.manifests, changes, newTally())
		return &metadata.Change{Snapshot: next}, outcome, err
	})
}
