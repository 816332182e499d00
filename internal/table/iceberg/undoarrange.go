package iceberg

import (
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// restoredDefaults returns the change that brings back the spec and sort order that a run replaced,
// if they are still its own.
func (s *snapshot) restoredDefaults(versions []string) (*metadata.Change, error) {
	change := &metadata.Change{}
	first := s.snapshotsOf(versions)[0]
	var oldSpec, oldOrder, newSpec, newOrder int
	_, err := fmt.Sscanf(first.Summary[arrangedKey], arrangedFormat, &oldSpec, &oldOrder, &newSpec, &newOrder)
	if err != nil {
		return change, nil
	}
	dropped := func(id int32) bool { return s.Schema.Chain(id) == nil }
	if spec := s.SpecByID(oldSpec); spec != nil && s.SpecID == newSpec && oldSpec != newSpec {
		if found := s.partitionOverwrite(first.Time); found != nil {
			return nil, undo.Refusef(s.owner.name, "%s; go back with desilt compact --partition-by and the old columns",
				found.OverwriteHazard())
		}
		if !slices.ContainsFunc(spec.Fields, func(f metadata.PartitionField) bool { return dropped(f.SourceID) }) {
			change.Spec = s.RevivedSpec(spec)
		}
	}
	if order := s.SortOrderByID(oldOrder); order != nil && s.SortOrderID == newOrder && oldOrder != newOrder {
		if !slices.ContainsFunc(order.Fields, func(f metadata.SortField) bool { return dropped(f.SourceID) }) {
			change.SortOrder = order
		}
	}
	return change, nil
}
