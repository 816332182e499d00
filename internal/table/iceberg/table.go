// Package iceberg is the Apache Iceberg table format, in versions 1 to 3.
package iceberg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/ownership"
)

// manifestCacheBytes spares a commit from decoding again what planning read.
const manifestCacheBytes = 96 << 20

// Table is an Iceberg table. It is safe for concurrent use.
type Table struct {
	name      string
	handle    catalog.Handle
	newest    atomic.Pointer[catalog.State]
	manifests *memo.Cache[manifestKey, *manifest.Manifest]
	judge     ownership.Judge
	// arranged gives, by the id of a run that changed the spec or sort order, the value of its arrangedKey.
	arranged sync.Map
}

var _ table.Procedures = (*Table)(nil)

func newTable(name string, handle catalog.Handle) *Table {
	return &Table{name: name, handle: handle, manifests: memo.New[manifestKey, *manifest.Manifest](manifestCacheBytes)}
}

func (t *Table) load(ctx context.Context) (*Table, error) {
	if _, err := t.refresh(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Name implements table.Table.
func (t *Table) Name() string { return t.name }

// Folder implements table.Table.
func (t *Table) Folder() string { return "" }

// Store implements table.Table. It is nil until the table exists.
func (t *Table) Store() store.Store {
	if state := t.newest.Load(); state != nil {
		return state.Store
	}
	return nil
}

// Snapshot implements table.Table.
func (t *Table) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (t *Table) refresh(ctx context.Context) (*snapshot, error) {
	state, err := t.handle.Load(ctx, t.newest.Load())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	t.newest.Store(state)
	return t.at(state), nil
}

// permitted returns the newest snapshot if its features allow the operation.
func (t *Table) permitted(ctx context.Context, operation table.Operation) (*snapshot, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.Permit(ctx, operation)
}

// CheckProperties implements table.Logged.
func (t *Table) CheckProperties(properties map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if name == "format-version" || name == metadata.NameMapping || strings.HasPrefix(name, "encryption.") {
			return failure.Refusef("%s: %s changes how the table is stored; set it with the engine that writes the table",
				t.name, name)
		}
		if spell := table.OwnProperties[strings.ToLower(name)]; spell != nil {
			if _, err := spell(strings.ToLower(properties[name])); err != nil {
				return failure.Usagef("cannot set %s on %s: %w", name, t.name, err)
			}
		}
		if strings.HasSuffix(name, "-bytes") || strings.HasPrefix(name, "history.expire.") {
			if _, err := (&metadata.Table{Properties: properties}).Number(name, 0); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	return nil
}

// SetProperties implements table.Logged.
func (t *Table) SetProperties(ctx context.Context, properties map[string]string) (table.Outcome, error) {
	if err := t.CheckProperties(properties); err != nil {
		return table.Outcome{}, err
	}
	var outcome table.Outcome
	_, err := commit(ctx, t.refresh, table.Configure, func(s *snapshot, _ *draft) (*metadata.Change, struct{}, error) {
		changed := maps.Clone(properties)
		maps.DeleteFunc(changed,
			func(name, value string) bool { current, set := s.Properties[name]; return set && current == value })
		if len(changed) == 0 {
			return nil, struct{}{}, nil
		}
		outcome.Version = version(s.Head())
		return &metadata.Change{Properties: changed}, struct{}{}, nil
	})
	return outcome, err
}
