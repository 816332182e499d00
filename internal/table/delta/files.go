package delta

import (
	"context"
	"fmt"

	"github.com/desilt/desilt/internal/table"
)

// Files implements table.Snapshot.
func (s *snapshot) Files(ctx context.Context, scan table.Scan, visit func(*table.File) error) error {
	if !scan.Summary {
		s.table.planned.Store(s)
	}
	builder := s.newFileBuilder(scan)
	need := needs{paths: !scan.Summary, details: !scan.Summary, stats: len(scan.Bounds) > 0}
	var file table.File
	return s.replay(ctx, need, func(a *fileAction) error {
		kept, err := builder.build(a, &file)
		if !kept || err != nil {
			return err
		}
		return visit(&file)
	})
}

// fileBuilder turns add actions into files.
type fileBuilder struct {
	*snapshot
	scan    table.Scan
	bounded []statsColumn
	lineage bool
	kept    map[*table.Partition]bool
	// Neighbours tend to share a partition.
	lastKey  spellingKey
	last     *spelling
	lastKept bool
}

func (s *snapshot) newFileBuilder(scan table.Scan) *fileBuilder {
	b := &fileBuilder{snapshot: s, scan: scan, lineage: s.preservesRowIDs(), kept: map[*table.Partition]bool{}}
	for _, path := range scan.Bounds {
		stored, field := storedPath(s.fields, path)
		b.bounded = append(b.bounded, statsColumn{stored, field})
	}
	return b
}

// locate leaves the action's partition in last, and reports whether the scan keeps it.
func (b *fileBuilder) locate(a *fileAction) bool {
	if key := b.partitions.keyOf(a); b.last == nil || key != b.lastKey {
		b.lastKey = key
		b.last = b.partitions.find(key)
		var known bool
		b.lastKept, known = b.kept[b.last.Partition]
		if !known {
			b.lastKept = b.scan.Keep == nil || b.scan.Keep(b.last.Partition)
			b.kept[b.last.Partition] = b.lastKept
		}
	}
	return b.lastKept
}

func (b *fileBuilder) build(a *fileAction, file *table.File) (kept bool, err error) {
	if !b.locate(a) {
		return false, nil
	}
	*file = table.File{Size: a.size, Modified: a.time, Rows: a.rows, Partition: b.last.Partition}
	if a.rare != nil && a.rare.vector != nil {
		file.DeletedRows = a.rare.vector.Cardinality
	}
	if len(b.bounded) > 0 {
		file.Bounds = b.ranges(a)
	}
	if b.scan.Summary {
		return true, nil
	}
	return true, b.detail(a, file)
}

func (b *fileBuilder) detail(a *fileAction, file *table.File) error {
	name := b.table.nameOf(a.path)
	rare := a.extras()
	file.Path = b.table.pathOf(name)
	file.Constants = b.last.constants
	file.Pinned = b.last.problem
	file.Handle = b.last.handle
	if name != a.path || isAbsolute(name) {
		file.Handle = handleOf(a)
	} else if a.rare != nil {
		file.Handle = handleOf(&fileAction{partition: a.partition, rare: a.rare})
	}
	if rare.vector != nil {
		deleted, err := b.table.deleteOf(rare.vector)
		if err != nil {
			return b.table.badVector(a, err)
		}
		file.Deletes = []*table.Delete{&deleted}
	}
	if b.lineage && rare.baseRowID != nil && rare.rowCommit != nil {
		file.Lineage = &table.Lineage{FirstRowID: *rare.baseRowID, Version: *rare.rowCommit}
	} else if b.lineage {
		file.Pinned = "row tracking is enabled, but the file has no row ids"
	}
	if rare.provider != "" && rare.provider != clusteringProvider {
		file.Pinned = fmt.Sprintf("it was clustered by %q, whose files others must leave alone", rare.provider)
	}
	file.Ordered = markedOrder(rare)
	return nil
}

// handleOf keeps what a later action on the file must repeat. The path may be
// left out where it is the file's name, so that files can share one handle.
func handleOf(a *fileAction) string { return string(append(a.appendIdentity([]byte{'{'}), '}')) }

// handleParser turns files back into actions.
type handleParser struct {
	table  *Table
	handle string
	parsed fileAction
}

func (h *handleParser) action(file *table.File) (fileAction, error) {
	if file.Handle != h.handle || h.handle == "" {
		p := parser{scanner: scanner{data: []byte(file.Handle)}}
		h.parsed = p.file(false)
		if p.err != nil {
			return fileAction{}, fmt.Errorf("the plan's entry for %s is damaged (%w); plan again", file.Path, p.err)
		}
		h.handle = file.Handle
	}
	a := h.parsed
	a.size = file.Size
	a.time = file.Modified
	a.rows = file.Rows
	if a.path == "" {
		a.path = h.table.nameOfPath(file.Path)
	}
	return a, nil
}
