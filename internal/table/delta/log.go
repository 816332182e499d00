package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
)

const (
	logFolder     = "_delta_log"
	sidecarFolder = "_sidecars"
	hintName      = "_last_checkpoint"
	versionDigits = 20
	// newest stands for whichever version is the last.
	newest = math.MaxInt64
)

var (
	errGap          = errors.New("the log has a gap")
	checkpointParts = lazyregexp.New(`^checkpoint\.(?:parquet|(\d{10})\.(\d{10})\.parquet|[^.]+\.(?:json|parquet))$`)
)

func versionPrefix(version int64) string { return fmt.Sprintf("%0*d", versionDigits, version) }

func (t *Table) logPath(names ...string) string {
	return store.Join(store.Join(t.location, logFolder), names...)
}

func (t *Table) commitPath(version int64) string { return t.logPath(versionPrefix(version) + ".json") }

// splitLogName cuts 00000000000000000012.json into 12 and "json".
func splitLogName(path string) (version int64, suffix string, ok bool) {
	digits, suffix, _ := strings.Cut(path[strings.LastIndexByte(path, '/')+1:], ".")
	n, err := strconv.ParseUint(digits, 10, 62)
	return int64(n), suffix, err == nil && len(digits) == versionDigits
}

// listing is the log's folder from some version on.
type listing struct {
	// entries are the files that are named after a version, in order.
	entries []store.Entry
	commits map[int64]logFile
	// checkpoints are the complete ones, oldest first.
	checkpoints []checkpointFiles
	// last is the newest version, or -1.
	last int64
}

type checkpointFiles struct {
	version int64
	parts   []logFile
}

func (t *Table) listLog(ctx context.Context, from int64) (*listing, error) {
	l := &listing{commits: map[int64]logFile{}, last: -1}
	options := store.ListOptions{After: versionPrefix(max(from, 0))}
	err := t.store.List(ctx, store.Join(t.location, logFolder), options, func(entry store.Entry) error {
		if _, _, ok := splitLogName(entry.Path); ok && !entry.Dir {
			l.entries = append(l.entries, entry)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the log of %s: %w", t.location, err)
	}
	slices.SortFunc(l.entries, func(a, b store.Entry) int { return strings.Compare(a.Path, b.Path) })
	l.classify()
	return l, nil
}

func (l *listing) classify() {
	type partSet struct{ version, total int64 }
	partial := map[partSet][]logFile{}
	for _, entry := range l.entries {
		version, suffix, _ := splitLogName(entry.Path)
		if suffix == "json" {
			l.commits[version] = logFileOf(entry)
			l.last = version
			continue
		}
		match := checkpointParts.FindStringSubmatch(suffix)
		if match == nil || entry.Size == 0 {
			continue
		}
		parts := []logFile{logFileOf(entry)}
		if total, err := strconv.ParseInt(match[2], 10, 64); err == nil {
			set := partSet{version, total}
			parts = append(partial[set], parts...)
			partial[set] = parts
			if int64(len(parts)) != total {
				continue
			}
		}
		l.checkpoints = append(l.checkpoints, checkpointFiles{version, parts})
		l.last = version
	}
}

// checkpointFor returns the newest checkpoint at or before a version. Its version is -1 if there is none.
func (l *listing) checkpointFor(version int64) checkpointFiles {
	for _, c := range slices.Backward(l.checkpoints) {
		if c.version <= version {
			return c
		}
	}
	return checkpointFiles{version: -1}
}

// segment is the files that make up one version.
type segment struct {
	version    int64
	checkpoint checkpointFiles
	// commits follow the checkpoint.
	commits []logFile
	// last is the commit of the version itself, or its checkpoint if that commit is gone.
	last logFile
}

// findSegment lists from the version hint, and from the start if no checkpoint is found there.
func (t *Table) findSegment(ctx context.Context, version, hint int64) (*segment, error) {
	l, err := t.listLog(ctx, hint)
	if err == nil && hint > 0 && l.checkpointFor(version).version < 0 {
		l, err = t.listLog(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	if l.last < 0 {
		return nil, missingTable{t.location}
	}
	if version == newest {
		version = l.last
	}
	return t.segmentOf(l, version)
}

func (t *Table) segmentOf(l *listing, version int64) (*segment, error) {
	s := &segment{version: version, checkpoint: l.checkpointFor(version)}
	var err error
	s.commits, err = t.commitRange(l, s.checkpoint.version+1, version)
	if err != nil {
		return nil, err
	}
	var found bool
	s.last, found = l.commits[version]
	if !found {
		s.last = s.checkpoint.parts[0]
	}
	return s, nil
}

func (t *Table) commitRange(l *listing, first, last int64) ([]logFile, error) {
	var files []logFile
	for version := first; version <= last; version++ {
		file, found := l.commits[version]
		if !found {
			return nil, fmt.Errorf("%w: %s is missing; restore it from a backup or an older object version",
				errGap, t.commitPath(version))
		}
		files = append(files, file)
	}
	return files, nil
}

// checkpointHint returns the version in _last_checkpoint. Without one, the whole log is listed.
func (t *Table) checkpointHint(ctx context.Context) (int64, error) {
	data, err := store.ReadAll(ctx, t.store, t.logPath(hintName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("reading the log of %s: %w", t.location, err)
	}
	return lookupCount(data, "version"), nil
}

// missingTable counts as fs.ErrNotExist, but can be told from a missing file of a table that exists.
type missingTable struct{ location string }

func (m missingTable) Error() string {
	return fmt.Sprintf("there is no Delta table at %s: %s holds no commits; check the path", m.location, logFolder)
}

func (missingTable) Unwrap() error { return fs.ErrNotExist }
