package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/store"
)

// checkpointRowGroupBytes bounds the memory that writing a checkpoint takes.
const checkpointRowGroupBytes = 28 << 20

// checkpointHintFile is the content of _last_checkpoint.
type checkpointHintFile struct {
	Version       int64 `json:"version"`
	Size          int64 `json:"size"`
	SizeInBytes   int64 `json:"sizeInBytes"`
	NumOfAddFiles int64 `json:"numOfAddFiles"`
}

// Checkpoint implements table.Logged. It writes the classic single file, which every table may have.
func (t *Table) Checkpoint(ctx context.Context) (bool, error) {
	s, err := t.refresh(ctx)
	if err == nil {
		err = s.Permit(ctx, checkpointing)
	}
	if err != nil || len(s.tail) == 0 {
		return false, err
	}
	var hint checkpointHintFile
	path := t.logPath(versionPrefix(s.version) + ".checkpoint.parquet")
	err = t.store.CreateIfAbsent(ctx, path, func(w io.Writer) (err error) {
		hint, err = s.writeCheckpoint(ctx, w)
		if err != nil {
			return err
		}
		return s.checkUnchanged(ctx)
	})
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("writing the checkpoint %s: %w", path, err)
	}
	if known, err := t.checkpointHint(ctx); err != nil || known > s.version {
		return true, err
	}
	return true, store.WriteAll(ctx, t.store, t.logPath(hintName), append(marshal(hint), '\n'))
}

// checkUnchanged fails if the snapshot's last commit has been overwritten, as writers that check and then rename
// can do. A checkpoint of the overwritten commit would hide that writer's rows.
func (s *snapshot) checkUnchanged(ctx context.Context) error {
	entry, err := s.table.store.Stat(ctx, s.last.path)
	if err == nil && entry.Size != s.last.size {
		return failure.Conflictf("another writer overwrote %s; run the command again", s.last.path)
	}
	return err
}

func (s *snapshot) writeCheckpoint(ctx context.Context, w io.Writer) (hint checkpointHintFile, err error) {
	retention, err := s.duration(fileRetentionProperty, defaultFileRetention)
	if err != nil {
		return hint, err
	}
	fields, err := s.checkpointFields(ctx)
	if err != nil {
		return hint, err
	}
	compression, err := codec.Parse(cmp.Or(s.appendLayout().Codec, "snappy"))
	if err != nil {
		return hint, err
	}
	out, err := writer.New(w, writer.Options{Fields: fields, Codec: compression, RowGroupBytes: checkpointRowGroupBytes})
	if err != nil {
		return hint, err
	}
	encoder := s.newEncoder(fields, out)
	for name, action := range s.state().actions() {
		if err := encoder.putAction(name, action); err != nil {
			return hint, err
		}
	}
	cutoff := s.table.options.Now().Add(-retention).UnixMilli()
	err = s.replay(ctx, needs{paths: true, details: true, stats: true, tombstones: true}, func(a *fileAction) error {
		if !a.remove {
			hint.NumOfAddFiles++
		} else if a.time <= cutoff {
			return nil
		}
		return encoder.putFile(a)
	})
	if err == nil {
		err = encoder.flush()
	}
	if err != nil {
		return hint, err
	}
	file, err := out.Close()
	if err == nil {
		hint.Version = s.version
		hint.Size = file.Rows
		hint.SizeInBytes = file.Size
	}
	return hint, err
}

// state returns the actions that are in force, other than those about files.
func (s *snapshot) state() *header {
	h := &header{protocol: s.protocol, metadata: s.metadata.with(nil)}
	for _, id := range slices.Sorted(maps.Keys(s.transactions)) {
		h.transactions = append(h.transactions, s.transactions[id])
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		h.domains = append(h.domains, s.domains[name])
	}
	return h
}
