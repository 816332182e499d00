package delta

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

const (
	defaultRandomPrefix = 2
	// sparkData is also what delta-rs and Flink write. On a disk, delta-rs adds #1 until the file is whole.
	sparkData = `(part|cdc)-(\d+-)?(tid-\d+-)?` + sweep.UUID + `(-\d+)*([-.]c\d+)?(\.[\w-]+)?\.parquet(#\d+)?`
	// arrowData is what delta-rs wrote through PyArrow.
	arrowData = `\d+-` + sweep.UUID + `-\d+\.parquet`
)

var (
	dataNames   = sweep.Names(sparkData, arrowData, sweep.DesiltData, sweep.TrinoData, sweep.BareData)
	ownNames    = sweep.Names(sweep.DesiltData)
	vectorNames = sweep.Names(`deletion_vector_` + sweep.UUID + `\.bin`)
)

// places says where the table's writers put their files, and how they name them.
func (s *snapshot) places() []table.Place {
	var columns, storedColumns []string
	for _, column := range s.partitionColumns {
		columns = append(columns, column.Name)
		storedColumns = append(storedColumns, column.StoredName())
	}
	prefixLength := s.randomPrefixLength()
	isPrefix := func(folders []string) bool {
		return len(folders) == 1 && len(folders[0]) == prefixLength && isAlphanumeric(folders[0])
	}
	holdsData := func(folders []string) bool {
		isPartition := sweep.IsPartitionPath(folders, columns) || sweep.IsPartitionPath(folders, storedColumns)
		return isPartition || isPrefix(folders)
	}
	holdsVectors := func(folders []string) bool { return len(folders) == 0 || isPrefix(folders) }
	root := store.Canonical(s.table.location)
	return []table.Place{
		{Dir: root, Below: holdsData, Names: dataNames},
		{Dir: root, Below: s.mayPartition, Names: ownNames},
		{Dir: root, Below: holdsVectors, Names: vectorNames},
		{Dir: store.Join(root, "_change_data"), Below: holdsData, Names: dataNames},
		{Dir: store.Join(root, "_delta_index"), Below: func([]string) bool { return true }},
	}
}

// mayPartition reports whether folders are those of any partitioning of the table, such as a
// repartitioning writes to before its commit.
func (d *definition) mayPartition(folders []string) bool {
	var names []string
	for _, field := range d.fields {
		names = append(names, field.Name)
		for _, function := range dateFunctions {
			if function.declaredFor(&field) {
				names = append(names, function.nameFor(field.Name))
			}
		}
	}
	for _, folder := range folders {
		spells := func(name string) bool { return sweep.IsPartitionPath([]string{folder}, []string{name}) }
		if !slices.ContainsFunc(names, spells) {
			return false
		}
	}
	return true
}

// randomPrefixLength is -1 for a table whose writers use no random folders.
func (s *snapshot) randomPrefixLength() int {
	if s.mapping == "" && !s.enabled("delta.randomizeFilePrefixes") {
		return -1
	}
	if length, err := strconv.Atoi(s.property("delta.randomPrefixLength")); err == nil {
		return length
	}
	return defaultRandomPrefix
}

func isAlphanumeric(text string) bool {
	return strings.Trim(strings.ToLower(text), "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// Footprint implements table.Logged.
func (t *Table) Footprint(ctx context.Context, now time.Time) (*table.Footprint, error) {
	s, err := t.refresh(ctx)
	if isMissingTable(err) {
		return &table.Footprint{Files: func(context.Context, func(string)) error { return nil }}, nil
	}
	if err != nil {
		return nil, err
	}
	// If the retention makes no sense, every removal that the log remembers counts.
	cutoff := int64(math.MinInt64)
	if retention, err := s.retention(table.VacuumRequest{}); err == nil {
		cutoff = now.Add(-retention).UnixMilli()
	}
	files := func(ctx context.Context, visit func(string)) error {
		return s.replay(ctx, needs{paths: true, tombstones: true}, func(a *fileAction) error {
			if a.remove && a.time <= cutoff {
				return nil
			}
			return t.eachPath(a, visit)
		})
	}
	return &table.Footprint{Places: s.places(), Files: files}, nil
}

// eachPath visits an action's data file, and the file of its deletion vector.
func (t *Table) eachPath(a *fileAction, visit func(path string)) error {
	visit(t.pathOf(t.nameOf(a.path)))
	vectorPath, err := t.vectorPath(a)
	if vectorPath != "" {
		visit(vectorPath)
	}
	return err
}

// vectorPath is empty unless the action has a deletion vector in a file.
func (t *Table) vectorPath(a *fileAction) (string, error) {
	v := a.extras().vector
	if v == nil {
		return "", nil
	}
	name, err := t.vectorFile(v)
	if err != nil {
		return "", t.badVector(a, err)
	}
	if name == "" {
		return "", nil
	}
	return t.pathOf(name), nil
}
