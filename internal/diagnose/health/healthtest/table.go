// Package healthtest builds tables in memory, commit by commit, for tests of their analysis.
package healthtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Start is the time of a table's first commit.
var Start = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// Table is a table.Snapshot with Info, Files and History. Its partition columns hold strings.
type Table struct {
	table.Snapshot
	Meta    table.Info
	Live    []table.File
	Commits []table.Commit
	// Now is the time of the next commit.
	Now time.Time

	partitions map[string]*table.Partition
	named      int
}

// New returns an empty table with a column id and these partition columns.
func New(format string, partitionBy ...string) *Table {
	t := &Table{Now: Start, partitions: map[string]*table.Partition{}}
	t.Meta = table.Info{
		Format:  format,
		Created: Start,
		Schema:  []schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Int, Bits: 64}}},
	}
	for _, name := range partitionBy {
		field := schema.Field{Name: name, Type: schema.Type{Kind: schema.String}}
		t.Meta.Schema = append(t.Meta.Schema, field)
		t.Meta.PartitionColumns = append(t.Meta.PartitionColumns,
			table.PartitionColumn{Field: field, Source: []string{name}, Transform: "identity"})
	}
	return t
}

// Tasks returns the files that some tasks write to one partition, with a row for each 100 bytes.
func (t *Table) Tasks(count int, size int64, values ...schema.Value) []table.File {
	key := fmt.Sprint(values...)
	if t.partitions[key] == nil {
		t.partitions[key] = &table.Partition{Key: key, Columns: t.Meta.PartitionColumns, Values: values, Dir: "/t/" + key}
	}
	files := make([]table.File, count)
	for task := range files {
		t.named++
		files[task] = table.File{
			Path: fmt.Sprintf("/t/%s/part-%05d-%08x-0000-x.parquet", key, task, t.named), Size: size, Rows: size / 100,
			Modified: t.Now.UnixMilli(), Partition: t.partitions[key],
		}
	}
	return files
}

// Commit adds files, and then lets some time pass.
func (t *Table) Commit(like table.Commit, pause time.Duration, files ...[]table.File) {
	like.Time = t.Now
	like.Added = slices.Concat(files...)
	t.Live = append(t.Live, like.Added...)
	t.Commits = append(t.Commits, like)
	t.Now = t.Now.Add(pause)
}

// Info implements table.Snapshot.
func (t *Table) Info() *table.Info { return &t.Meta }

// Files implements table.Snapshot. It tells as little as the scan allows.
func (t *Table) Files(_ context.Context, scan table.Scan, visit func(*table.File) error) error {
	for _, file := range t.Live {
		if scan.Keep != nil && !scan.Keep(file.Partition) {
			continue
		}
		if scan.Summary && file.DeletedRows == 0 {
			file.Path = ""
			file.Rows = -1
		}
		if err := visit(&file); err != nil {
			return err
		}
	}
	return nil
}

// History implements table.Snapshot.
func (t *Table) History(_ context.Context, limit int) ([]table.Commit, error) {
	newest := slices.Clone(t.Commits[max(0, len(t.Commits)-limit):])
	slices.Reverse(newest)
	return newest, nil
}
