// Package metadata models the JSON file that describes an Iceberg table, and changes to it.
package metadata

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/desilt/desilt/internal/base/failure"
)

const (
	// Main is the branch that readers see.
	Main = "main"
	// NoSnapshot stands for the missing snapshot of an empty table.
	NoSnapshot int64 = -1

	newestVersion    = 3
	firstPartitionID = 1000
)

// Table is one version of a table's metadata, with version 1's spellings
// brought up to date. It must not be changed.
type Table struct {
	Version             int               `json:"format-version"`
	UUID                string            `json:"table-uuid"`
	Location            string            `json:"location"`
	LastSequence        int64             `json:"last-sequence-number"`
	Updated             int64             `json:"last-updated-ms"`
	LastColumnID        int32             `json:"last-column-id"`
	Schemas             []*Schema         `json:"schemas"`
	SchemaID            int               `json:"current-schema-id"`
	Specs               []*Spec           `json:"partition-specs"`
	SpecID              int               `json:"default-spec-id"`
	LastPartitionID     int32             `json:"last-partition-id"`
	SortOrders          []SortOrder       `json:"sort-orders"`
	SortOrderID         int               `json:"default-sort-order-id"`
	Properties          map[string]string `json:"properties"`
	CurrentID           *int64            `json:"current-snapshot-id"`
	Snapshots           []*Snapshot       `json:"snapshots"`
	Refs                map[string]Ref    `json:"refs"`
	MetadataLog         []LogEntry        `json:"metadata-log"`
	Statistics          []Statistics      `json:"statistics"`
	PartitionStatistics []Statistics      `json:"partition-statistics"`
	NextRowID           int64             `json:"next-row-id"`
	EncryptionKeys      []any             `json:"encryption-keys"`

	V1Schema *Schema          `json:"schema"`
	V1Spec   []PartitionField `json:"partition-spec"`

	// Schema and Spec are the current ones.
	Schema *Schema `json:"-"`
	Spec   *Spec   `json:"-"`

	text      []byte
	snapshots map[int64]*Snapshot
}

// Snapshot is one state of the table's files.
type Snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number,omitempty"`
	Time         int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	V1Manifests  []string          `json:"manifests,omitempty"`
	Summary      map[string]string `json:"summary"`
	SchemaID     *int              `json:"schema-id,omitempty"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	AddedRows    *int64            `json:"added-rows,omitempty"`
}

// Ref is a branch or a tag. A zero limit is unset.
type Ref struct {
	SnapshotID     int64  `json:"snapshot-id"`
	Type           string `json:"type"`
	MinSnapshots   int    `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAge int64  `json:"max-snapshot-age-ms,omitempty"`
	MaxAge         int64  `json:"max-ref-age-ms,omitempty"`
}

// LogEntry names an earlier metadata file.
type LogEntry struct {
	File string `json:"metadata-file"`
	Time int64  `json:"timestamp-ms"`
}

// Statistics is a file of statistics about a snapshot.
type Statistics struct {
	SnapshotID int64  `json:"snapshot-id"`
	Path       string `json:"statistics-path"`
}

// Parse reads metadata. It refuses format versions that it does not know.
func Parse(text []byte) (*Table, error) {
	t := &Table{text: text}
	err := jsonv2.Unmarshal(text, t)
	switch {
	case t.Version > newestVersion:
		return nil, failure.Refusef("Iceberg format version %d is not supported, only 1 to %d", t.Version, newestVersion)
	case err != nil:
		return nil, err
	case t.Version < 1 || t.Location == "":
		return nil, errors.New("it lacks format-version or location")
	}
	t.Location = strings.TrimRight(t.Location, "/")
	if len(t.Schemas) == 0 && t.V1Schema != nil {
		t.Schemas = []*Schema{t.V1Schema}
		t.SchemaID = t.V1Schema.ID
	}
	if len(t.Specs) == 0 {
		t.Specs = []*Spec{{Fields: t.V1Spec}}
	}
	if err := t.bindSchemas(); err != nil {
		return nil, err
	}
	if err := t.bindSpecs(); err != nil {
		return nil, err
	}
	return t, t.bindSnapshots()
}

func (t *Table) bindSnapshots() error {
	t.snapshots = make(map[int64]*Snapshot, len(t.Snapshots))
	for _, snapshot := range t.Snapshots {
		if snapshot == nil || snapshot.ManifestList == "" && snapshot.V1Manifests == nil {
			return errors.New("a snapshot has no manifest list")
		}
		t.snapshots[snapshot.ID] = snapshot
	}
	if t.Refs == nil {
		t.Refs = map[string]Ref{}
	}
	if t.CurrentID != nil && *t.CurrentID != NoSnapshot {
		if main, listed := t.Refs[Main]; !listed {
			t.Refs[Main] = Ref{SnapshotID: *t.CurrentID, Type: "branch"}
		} else if main.SnapshotID != *t.CurrentID {
			return errors.New("its current snapshot is not the head of the main branch")
		}
	}
	for name, ref := range t.Refs {
		if t.snapshots[ref.SnapshotID] == nil {
			return fmt.Errorf("the reference %s names snapshot %d, which is missing", name, ref.SnapshotID)
		}
	}
	return nil
}

// Head returns the id of the current snapshot, or NoSnapshot.
func (t *Table) Head() int64 {
	if main, exists := t.Refs[Main]; exists {
		return main.SnapshotID
	}
	return NoSnapshot
}

// Snapshot returns the snapshot with this id, or nil.
func (t *Table) Snapshot(id int64) *Snapshot { return t.snapshots[id] }

// ParentID returns the id of the snapshot before s, or NoSnapshot.
func (s *Snapshot) ParentID() int64 {
	if s.Parent == nil {
		return NoSnapshot
	}
	return *s.Parent
}

// Ancestors yields a snapshot and those before it, as far as they are retained.
func (t *Table) Ancestors(id int64) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		// The count ends a cycle in damaged metadata.
		snapshot := t.snapshots[id]
		for left := len(t.Snapshots); left > 0 && snapshot != nil && yield(snapshot); left-- {
			snapshot = t.snapshots[snapshot.ParentID()]
		}
	}
}

// Follows reports whether the main branch is at id, or leads back to it through retained snapshots.
func (t *Table) Follows(id int64) bool {
	for snapshot := range t.Ancestors(t.Head()) {
		if snapshot.ParentID() == id {
			return true
		}
	}
	return t.Head() == id
}

// Number returns a property that must be a whole number of at least 0.
func (t *Table) Number(property string, fallback int64) (int64, error) {
	text, set := t.Properties[property]
	if !set {
		return fallback, nil
	}
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || number < 0 {
		return fallback, failure.Refusef("the table property %s is %q; set it to a whole number", property, text)
	}
	return number, nil
}

// Dir returns the folder for new "data" or "metadata" files.
func (t *Table) Dir(kind string) string {
	properties := []string{"write." + kind + ".path"}
	if kind == "data" {
		properties = append(properties, "write.object-storage.path", "write.folder-storage.path")
	}
	for _, property := range properties {
		if dir := t.Properties[property]; dir != "" {
			return strings.TrimRight(dir, "/")
		}
	}
	return t.Location + "/" + kind
}

// JSON spells plain data, which cannot fail.
func JSON(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
