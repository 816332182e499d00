package delta

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

// checkpoint is what stays in memory of a checkpoint. Its file actions are read anew by each scan.
type checkpoint struct {
	checkpointFiles
	header
}

// rowGroup is one row group of an open file of a checkpoint.
type rowGroup struct {
	file   *parquet.File
	index  int
	fields []schema.Field
}

func isJSON(file logFile) bool { return strings.HasSuffix(file.path, ".json") }

// eachRowGroup visits the row groups of the Parquet files among files, on every core.
func (t *Table) eachRowGroup(ctx context.Context, files []logFile, visit func(context.Context, rowGroup) error) error {
	parts := slices.DeleteFunc(slices.Clone(files), isJSON)
	openFiles := min(t.store.Concurrency(), 2*runtime.GOMAXPROCS(0))
	// The slots bound the row groups that are being read, in all files together.
	slots := make(chan struct{}, max(runtime.GOMAXPROCS(0), t.store.Concurrency()/8))
	return parallel.ForEach(ctx, len(parts), openFiles, func(ctx context.Context, i int) error {
		file, err := parquet.Open(ctx, t.store, parts[i].path, parts[i].size)
		if err != nil {
			return err
		}
		defer file.Close()
		fields, err := file.Schema()
		if err != nil {
			return err
		}
		return parallel.ForEach(ctx, len(file.RowGroups), cap(slots), func(ctx context.Context, index int) error {
			slots <- struct{}{}
			defer func() { <-slots }()
			return visit(ctx, rowGroup{file, index, fields})
		})
	})
}

func (t *Table) readCheckpoint(ctx context.Context, files checkpointFiles) (*checkpoint, error) {
	c := &checkpoint{checkpointFiles: files}
	if len(files.parts) == 1 && isJSON(files.parts[0]) {
		return c, t.readJSON(ctx, files.parts[0], false, func(b *block) error {
			c.merge(&b.header)
			return nil
		})
	}
	var mu sync.Mutex
	err := t.eachRowGroup(ctx, files.parts, func(ctx context.Context, group rowGroup) error {
		found, err := group.readHeader(ctx)
		mu.Lock()
		defer mu.Unlock()
		c.merge(&found)
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("reading the checkpoint of %s at version %d: %w", t.location, files.version, err)
	}
	return c, err
}

func (g rowGroup) readHeader(ctx context.Context) (h header, err error) {
	for _, field := range within(slices.Concat(stateFields, sidecarField), g.fields) {
		found, err := occurs(ctx, g.file, g.index, field)
		if err != nil {
			return h, err
		}
		if !found {
			continue
		}
		err = readRows(ctx, g.file, g.index, field, func(n *node, rows int) error {
			for range rows {
				if !n.present() {
					n.skipEntry()
					continue
				}
				if err := h.decode(field.Name, n.appendJSON(nil)); err != nil {
					return corrupt(g.file.Path, err)
				}
			}
			return nil
		})
		if err != nil {
			return h, err
		}
	}
	return h, nil
}

// sidecarFiles are always in the table's own folder for them, however the checkpoint spells their paths.
func (t *Table) sidecarFiles(c *checkpoint) (files []logFile) {
	for _, s := range c.sidecars {
		_, name := store.Split("/" + t.nameOf(s.Path))
		files = append(files, logFile{path: t.logPath(sidecarFolder, name), size: s.SizeInBytes})
	}
	return files
}

// scanCheckpoint visits the file actions that current accepts. Calls of current may overlap, and those of visit do not.
func (t *Table) scanCheckpoint(
	ctx context.Context, c *checkpoint, need needs, current func(*fileAction) bool, visit func(*fileAction) error,
) error {
	if len(c.parts) == 1 && isJSON(c.parts[0]) {
		err := t.readJSON(ctx, c.parts[0], need.stats, func(b *block) (err error) {
			for i := 0; i < len(b.files) && err == nil; i++ {
				if a := &b.files[i]; (need.tombstones || !a.remove) && current(a) {
					err = visit(a)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	var mu sync.Mutex
	var failed error
	deliver := func(batch []fileAction) error {
		kept := 0
		for i := range batch {
			if current(&batch[i]) {
				if kept < i {
					batch[kept] = batch[i]
				}
				kept++
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < kept && failed == nil; i++ {
			failed = visit(&batch[i])
		}
		return failed
	}
	files := slices.Concat(c.parts, t.sidecarFiles(c))
	return t.eachRowGroup(ctx, files, func(ctx context.Context, group rowGroup) error {
		err := group.readFiles(ctx, addField, need, deliver)
		if err == nil && need.tombstones {
			err = group.readFiles(ctx, removeField, need, deliver)
		}
		return err
	})
}

func (g rowGroup) readFiles(
	ctx context.Context, action schema.Field, need needs, deliver func([]fileAction) error,
) error {
	stored := within([]schema.Field{action}, g.fields)
	if stored == nil {
		return nil
	}
	action = stored[0]
	if schema.Index(action.Fields, "path") < 0 {
		return corrupt(g.file.Path, errors.New("its file actions have no paths"))
	}
	field, err := g.neededColumns(ctx, action, need)
	if err != nil {
		return err
	}
	var decoder *fileDecoder
	var batch []fileAction
	return readRows(ctx, g.file, g.index, field, func(n *node, rows int) error {
		if decoder == nil {
			decoder = newFileDecoder(n, need)
			batch = make([]fileAction, rows)
		}
		count := 0
		for range rows {
			if !n.present() {
				n.skipEntry()
				continue
			}
			if err := decoder.decode(&batch[count]); err != nil {
				return corrupt(g.file.Path, err)
			}
			count++
		}
		return deliver(batch[:count])
	})
}
