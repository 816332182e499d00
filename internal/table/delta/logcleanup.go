package delta

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const protectionProperty = "delta.requireCheckpointProtectionBeforeVersion"

// planLogCleanup adds the log files that no retained version needs.
func (s *snapshot) planLogCleanup(ctx context.Context, now time.Time, plan *table.VacuumPlan) error {
	if s.checkpoint.version <= 0 || s.disabled("delta.enableExpiredLogCleanup") {
		return nil
	}
	retention, err := s.duration(logRetentionProperty, defaultLogRetention)
	if err != nil {
		return fmt.Errorf("cannot vacuum %s: %w", s.table.location, err)
	}
	if own, _ := s.duration(fileRetentionProperty, defaultFileRetention); plan.Retention > own {
		// Only the commits remember removals for that long.
		retention = max(retention, plan.Retention)
	}
	l, err := s.table.listLog(ctx, 0)
	if err != nil {
		return err
	}
	anchor, err := s.oldestNeededCheckpoint(ctx, l, now.Add(-retention))
	expired := l.before(anchor.version)
	if err != nil || len(expired) == 0 {
		return err
	}
	if s.protects(expired[0]) {
		plan.Notes = append(plan.Notes, "the expired log is left alone, because the table sets "+protectionProperty)
		return nil
	}
	if err := s.table.checkReadable(ctx, anchor); err != nil {
		return fmt.Errorf(
			"nothing was deleted, because the oldest retained version needs a checkpoint that cannot be read: %w", err)
	}
	sidecars, err := s.table.unusedSidecars(ctx, l, anchor.version, now.Add(-units.Day))
	plan.Log = append(expired, sidecars...)
	return err
}

// oldestNeededCheckpoint returns the checkpoint from which the table can be read as it was at the cutoff.
func (s *snapshot) oldestNeededCheckpoint(ctx context.Context, l *listing, cutoff time.Time) (checkpointFiles, error) {
	current := int64(-1)
	for _, entry := range l.entries {
		if version, suffix, _ := splitLogName(entry.Path); suffix == "json" {
			if entry.Modified.After(cutoff) || version > s.version {
				break
			}
			current = version
		}
	}
	anchor := l.checkpointFor(current)
	if anchor.version <= 0 {
		return anchor, nil
	}
	// Some readers fail if the checkpoint that the hint names is gone.
	hint, err := s.table.checkpointHint(ctx)
	if hint >= 0 && hint < anchor.version && l.checkpointFor(hint).version == hint {
		anchor = l.checkpointFor(hint)
	}
	return anchor, err
}

// before returns the files that only versions before a checkpoint need, oldest first.
func (l *listing) before(checkpoint int64) (entries []store.Entry) {
	for _, entry := range l.entries {
		version, suffix, _ := splitLogName(entry.Path)
		known := suffix == "json" || suffix == "crc" || checkpointParts.MatchString(suffix)
		if known && version < checkpoint || strings.HasSuffix(suffix, ".compacted.json") && version <= checkpoint {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (s *snapshot) protects(entry store.Entry) bool {
	text := s.property(protectionProperty)
	if text == "" || !s.supports("checkpointProtection") {
		return false
	}
	version, _, _ := splitLogName(entry.Path)
	boundary, err := strconv.ParseInt(text, 10, 64)
	return err != nil || version < boundary
}

func (t *Table) checkReadable(ctx context.Context, files checkpointFiles) error {
	s, err := t.readSegment(ctx, &segment{version: files.version, checkpoint: files, last: files.parts[0]}, nil)
	if err != nil {
		return err
	}
	return s.replay(ctx, needs{paths: true}, func(*fileAction) error { return nil })
}

// unusedSidecars spares those after the cutoff, which may belong to a checkpoint that is being written.
func (t *Table) unusedSidecars(ctx context.Context, l *listing, from int64, cutoff time.Time) ([]store.Entry, error) {
	entries, err := store.ListAll(ctx, t.store, t.logPath(sidecarFolder), store.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the log of %s: %w", t.location, err)
	}
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Dir || !e.Modified.Before(cutoff) })
	used := map[string]bool{}
	for _, files := range l.checkpoints {
		if files.version < from || len(entries) == 0 {
			continue
		}
		c, err := t.readCheckpoint(ctx, files)
		if err != nil {
			return nil, err
		}
		for _, file := range t.sidecarFiles(c) {
			used[file.path] = true
		}
	}
	return slices.DeleteFunc(entries, func(e store.Entry) bool { return used[e.Path] }), nil
}
