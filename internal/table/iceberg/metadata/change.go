package metadata

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	jsonv2 "github.com/go-json-experiment/json"
)

// Change is what one commit does to the metadata.
type Change struct {
	// Schema becomes the current one. LastColumnID is then the highest id in use.
	Schema       *Schema
	LastColumnID int32
	// Spec and SortOrder become the defaults. They are added if the table has none with their ids.
	Spec      *Spec
	SortOrder *SortOrder
	// Snapshot becomes the head of the main branch.
	Snapshot        *Snapshot
	Properties      map[string]string
	RemoveRefs      []string
	RemoveSnapshots []int64
}

// document is metadata as it was read, so that fields unknown to us survive a change.
type document struct {
	fields map[string]jsontext.Value
	err    error
}

// Apply returns the text of the metadata after the change. Previous is the file that holds t, if any does.
func (t *Table) Apply(change *Change, previous string, now time.Time) ([]byte, error) {
	d := &document{}
	if err := jsonv2.Unmarshal(t.text, &d.fields); err != nil {
		return nil, err
	}
	updated := max(now.UnixMilli(), t.Updated)
	refs := map[string]jsontext.Value{}
	d.get("refs", &refs)
	if change.Schema != nil {
		t.addSchema(d, change)
	}
	if change.Spec != nil {
		t.setSpec(d, change.Spec)
	}
	if change.SortOrder != nil {
		t.setSortOrder(d, change.SortOrder)
	}
	if change.Snapshot != nil {
		updated = max(updated, change.Snapshot.Time)
		t.addSnapshot(d, change.Snapshot)
		refs = with(refs, map[string]jsontext.Value{Main: jsontext.Value(JSON(t.MainAt(change.Snapshot.ID)))})
	}
	for _, name := range change.RemoveRefs {
		delete(refs, name)
	}
	if len(change.RemoveSnapshots) > 0 {
		removeSnapshots(d, change.RemoveSnapshots)
	}
	if previous != "" {
		limit, _ := t.Number("write.metadata.previous-versions-max", 100)
		log := append(slices.Clip(t.MetadataLog), LogEntry{previous, t.Updated})
		d.set("metadata-log", log[max(0, len(log)-int(max(1, limit))):])
	}
	d.set("refs", refs)
	d.set("properties", with(t.Properties, change.Properties))
	d.set("last-updated-ms", updated)
	return d.text()
}

// MainAt returns the main branch moved to a snapshot, with its retention settings.
func (t *Table) MainAt(id int64) Ref {
	main := t.Refs[Main]
	main.SnapshotID = id
	main.Type = "branch"
	return main
}

func (t *Table) addSchema(d *document, change *Change) {
	if _, listed := d.fields["schemas"]; !listed {
		d.set("schemas", t.Schemas)
	}
	d.push("schemas", change.Schema)
	d.set("current-schema-id", change.Schema.ID)
	d.set("last-column-id", change.LastColumnID)
	if t.V1Schema != nil {
		d.set("schema", change.Schema)
	}
}

func (t *Table) addSnapshot(d *document, snapshot *Snapshot) {
	d.push("snapshots", snapshot)
	d.push("snapshot-log", map[string]int64{"snapshot-id": snapshot.ID, "timestamp-ms": snapshot.Time})
	d.set("current-snapshot-id", snapshot.ID)
	if t.Version >= 2 {
		d.set("last-sequence-number", snapshot.Sequence)
	}
	if t.Version >= 3 {
		d.set("next-row-id", *snapshot.FirstRowID+*snapshot.AddedRows)
	}
}

func removeSnapshots(d *document, ids []int64) {
	removed := map[int64]bool{}
	for _, id := range ids {
		removed[id] = true
	}
	for _, list := range []string{"snapshots", "snapshot-log", "statistics", "partition-statistics"} {
		var items, kept []jsontext.Value
		var owners []Statistics
		d.get(list, &items)
		d.get(list, &owners)
		for i, owner := range owners {
			if !removed[owner.SnapshotID] {
				kept = append(kept, items[i])
			} else if list == "snapshot-log" {
				kept = nil // A gap would make time travel pick the wrong snapshot.
			}
		}
		if len(items) > 0 {
			d.set(list, kept)
		}
	}
}

func with[V any](base, extra map[string]V) map[string]V {
	merged := make(map[string]V, len(base)+len(extra))
	maps.Copy(merged, base)
	maps.Copy(merged, extra)
	return merged
}

func (d *document) get(name string, value any) {
	if text, present := d.fields[name]; present {
		d.err = errors.Join(d.err, jsonv2.Unmarshal(text, value))
	}
}

func (d *document) set(name string, value any) {
	if items, list := value.([]jsontext.Value); list && items == nil {
		value = []any{}
	}
	text, err := json.Marshal(value)
	d.fields[name] = text
	d.err = errors.Join(d.err, err)
}

func (d *document) push(name string, item any) {
	var items []jsontext.Value
	d.get(name, &items)
	text, err := jsonv2.Marshal(append(items, jsontext.Value(JSON(item))))
	d.fields[name] = text
	d.err = errors.Join(d.err, err)
}

// text puts the table's identity first, where other writers put it and where orphan removal looks for it.
func (d *document) text() ([]byte, error) {
	text := []byte("{")
	identity := []string{"format-version", "table-uuid", "location"}
	for _, name := range append(identity, slices.Sorted(maps.Keys(d.fields))...) {
		if value, present := d.fields[name]; present {
			text = append(append(append(append(text, JSON(name)...), ':'), value...), ',')
			delete(d.fields, name)
		}
	}
	text[len(text)-1] = '}'
	return text, d.err
}
