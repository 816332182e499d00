package rest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/desilt/desilt/internal/catalog"
	entry "github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func (h *restHandle) Commit(ctx context.Context, base *entry.State, change *metadata.Change) (string, error) {
	requirements := unchangedSince(base.Metadata, change)
	updates := updatesFor(base.Metadata, change)
	if base.File == "" {
		requirements = []object{{"type": "assert-create"}}
		updates = append(creationOf(base.Metadata), updates...)
	}
	identifier := object{"namespace": h.id.Namespace, "name": h.id.Name}
	err := h.committer().send(ctx, http.MethodPost, h.path(),
		object{"identifier": identifier, "requirements": requirements, "updates": updates}, nil)
	switch status := statusOf(err); {
	case status == http.StatusConflict:
		return "", fmt.Errorf("%w: %w", entry.ErrStale, err)
	case status == http.StatusNotFound && base.File == "":
		return "", h.id.NoNamespace()
	case status == http.StatusMovedPermanently, status == http.StatusFound:
		return "", err
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return "", err
	}
	return "", entry.Uncertain(err)
}

type object = map[string]any

// unchangedSince returns the requirements that hold while nothing that the change relies on has moved.
func unchangedSince(base *metadata.Table, change *metadata.Change) []object {
	requirements := []object{
		{"type": "assert-current-schema-id", "current-schema-id": base.SchemaID},
		{"type": "assert-default-spec-id", "default-spec-id": base.SpecID},
	}
	if base.UUID != "" {
		requirements = append(requirements, object{"type": "assert-table-uuid", "uuid": base.UUID})
	}
	if change.Schema != nil {
		requirements = append(requirements,
			object{"type": "assert-last-assigned-field-id", "last-assigned-field-id": base.LastColumnID})
	}
	if change.SortOrder != nil {
		requirements = append(requirements,
			object{"type": "assert-default-sort-order-id", "default-sort-order-id": base.SortOrderID})
	}
	if base.Head() == metadata.NoSnapshot {
		requirements = append(requirements,
			object{"type": "assert-ref-snapshot-id", "ref": metadata.Main, "snapshot-id": nil})
	}
	for _, name := range slices.Sorted(maps.Keys(base.Refs)) {
		if name == metadata.Main || len(change.RemoveSnapshots)+len(change.RemoveRefs) > 0 {
			requirements = append(requirements,
				object{"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": base.Refs[name].SnapshotID})
		}
	}
	return requirements
}

func updatesFor(base *metadata.Table, change *metadata.Change) []any {
	var updates []any
	if change.Schema != nil {
		updates = append(updates, addSchema(change.Schema, change.LastColumnID)...)
	}
	if spec := change.Spec; spec != nil && base.SpecByID(spec.ID) != nil {
		updates = append(updates, object{"action": "set-default-spec", "spec-id": spec.ID})
	} else if spec != nil {
		updates = append(updates, addSpec(spec)...)
	}
	if order := change.SortOrder; order != nil && base.SortOrderByID(order.ID) != nil {
		updates = append(updates, object{"action": "set-default-sort-order", "sort-order-id": order.ID})
	} else if order != nil {
		updates = append(updates, addSortOrder(order)...)
	}
	if change.Snapshot != nil {
		updates = append(updates, object{"action": "add-snapshot", "snapshot": change.Snapshot}, struct {
			Action string `json:"action"`
			Name   string `json:"ref-name"`
			metadata.Ref
		}{"set-snapshot-ref", metadata.Main, base.MainAt(change.Snapshot.ID)})
	}
	for _, name := range change.RemoveRefs {
		updates = append(updates, object{"action": "remove-snapshot-ref", "ref-name": name})
	}
	// Older servers take only one snapshot in an update.
	for _, id := range change.RemoveSnapshots {
		updates = append(updates, object{"action": "remove-snapshots", "snapshot-ids": []int64{id}})
	}
	if len(change.Properties) > 0 {
		updates = append(updates, object{"action": "set-properties", "updates": change.Properties})
	}
	return updates
}

// lastAdded stands for the schema, spec or order that the same commit adds.
const lastAdded = -1

func addSchema(schema *metadata.Schema, lastColumnID int32) []any {
	return []any{
		object{"action": "add-schema", "schema": schema, "last-column-id": lastColumnID},
		object{"action": "set-current-schema", "schema-id": lastAdded},
	}
}

func addSpec(spec *metadata.Spec) []any {
	return []any{
		object{"action": "add-spec", "spec": spec},
		object{"action": "set-default-spec", "spec-id": lastAdded},
	}
}

func addSortOrder(order *metadata.SortOrder) []any {
	return []any{
		object{"action": "add-sort-order", "sort-order": order},
		object{"action": "set-default-sort-order", "sort-order-id": lastAdded},
	}
}

func creationOf(staged *metadata.Table) []any {
	order := metadata.SortOrder{ID: staged.SortOrderID, Fields: append([]metadata.SortField{}, staged.SortFields()...)}
	return slices.Concat(
		[]any{
			object{"action": "assign-uuid", "uuid": staged.UUID},
			object{"action": "upgrade-format-version", "format-version": staged.Version},
		},
		addSchema(staged.Schema, staged.LastColumnID),
		addSpec(staged.Spec),
		addSortOrder(&order),
		[]any{
			object{"action": "set-location", "location": staged.Location},
			object{"action": "set-properties", "updates": catalog.Merged(staged.Properties)},
		},
	)
}
