package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/parquet"
)

// NeedsLegacyCalendar reports whether a file has values that would change their
// meaning in a file without the footer keys that name Spark's hybrid calendar.
func NeedsLegacyCalendar(ctx context.Context, f *parquet.File) (bool, error) {
	if !calendarOf(f.KeyValues).legacy() {
		return false, nil
	}
	fields, err := f.Schema()
	if err != nil {
		return false, err
	}
	return holdsAncientValues(ctx, f, parquet.NewProjection(fields, false))
}
