package committed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const (
	logFolder = "_spark_metadata"
	// A batch with this suffix repeats the files of all those before it.
	compactSuffix = ".compact"
)

// sparkName matches the names that Spark gives its files.
var sparkName = lazyregexp.New(`^part-\d+-[0-9a-f-]{36}[.-]c\d+\.`)

// sinkLog holds the size of each committed file. The log has the paths as the stream saw them, perhaps through
// another mount, so files are known by their names, each of which has a UUID.
type sinkLog map[string]int64

func (l *Listing) followSinks(ctx context.Context, s store.Store, root string) error {
	sinks, err := findSinks(ctx, s, root, l.Files)
	if err != nil {
		return err
	}
	for _, sink := range sinks {
		log, err := readSinkLog(ctx, s, store.Join(sink, logFolder))
		if err != nil {
			return err
		}
		prefix := store.Join(sink)
		if strings.HasPrefix(prefix, store.Join(root)) && !log.listedIn(l.Files) {
			// A batch was committed after the listing began. All of it is in place by now.
			fresh, err := store.ListAll(ctx, s, sink, store.ListOptions{Recursive: true})
			if err != nil {
				return err
			}
			inSink := func(e store.Entry) bool { return strings.HasPrefix(e.Path, prefix) }
			l.Files = append(slices.DeleteFunc(slices.Clone(l.Files), inSink), fresh...)
		}
		l.leaveOut(func(file store.Entry) bool {
			_, logged := log[path.Base(file.Path)]
			return logged || !strings.HasPrefix(file.Path, prefix) || hiddenBelow(sink, file.Path)
		})
	}
	l.Sinks = sinks
	return nil
}

// findSinks returns the folders that have a streaming log, at or below root or above its name=value folders.
func findSinks(ctx context.Context, s store.Store, root string, entries []store.Entry) ([]string, error) {
	sinks := map[string]bool{}
	// A listing shows no log that is above it, or that is empty because the first batch has not been committed.
	unseen := map[string]bool{}
	if top := abovePartitions(root); top != root {
		unseen[top] = true
	}
	lastDir := ""
	for _, entry := range entries {
		if dir, _, found := strings.Cut(entry.Path, "/"+logFolder+"/"); found && !hiddenBelow(root, dir) {
			sinks[dir] = true
		} else if dir, name := store.Split(entry.Path); dir != lastDir && mayBeFromSink(s, name) {
			lastDir = dir
			unseen[abovePartitions(dir)] = true
		}
	}
	maps.DeleteFunc(unseen, func(dir string, _ bool) bool { return sinks[dir] || hiddenBelow(root, dir) })
	dirs := slices.Collect(maps.Keys(unseen))
	look := func(ctx context.Context, dir string) (bool, error) { return hasLog(ctx, s, dir) }
	found, err := parallel.Map(ctx, dirs, s.Concurrency(), look)
	if err != nil {
		return nil, err
	}
	for i, dir := range dirs {
		if found[i] {
			sinks[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(sinks)), nil
}

// mayBeFromSink is stricter in a bucket, where looking for a log costs a request.
func mayBeFromSink(s store.Store, name string) bool {
	_, onDisk := s.(store.InPlace)
	return strings.HasPrefix(name, "part-") && (onDisk || sparkName.MatchString(name))
}

func abovePartitions(dir string) string {
	for {
		parent, name := store.Split(dir)
		if !strings.Contains(name, "=") {
			return dir
		}
		dir = parent
	}
}

// hasLog takes a denied request for a no, so that a role that is confined to one prefix can work within it.
func hasLog(ctx context.Context, s store.Store, dir string) (found bool, err error) {
	folder := store.Join(dir, logFolder)
	if _, onDisk := s.(store.InPlace); onDisk {
		var entry store.Entry
		entry, err = s.Stat(ctx, folder)
		found = entry.Dir
	} else {
		// Hadoop marks an empty folder with an object, which shows only in a listing of its parent.
		isLog := func(entry string) bool { return entry == folder }
		var first string
		first, err = store.Find(ctx, s, dir, store.ListOptions{NamesOnly: true, Prefix: logFolder}, isLog)
		found = first != ""
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return found, err
}

// listedIn reports whether a listing has every committed file, whole.
func (log sinkLog) listedIn(entries []store.Entry) bool {
	found := 0
	for _, entry := range entries {
		if size, logged := log[path.Base(entry.Path)]; logged && size == entry.Size {
			found++
		}
	}
	return found >= len(log)
}

// sinkEntry is a line of a batch.
type sinkEntry struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	Action string `json:"action"`
}

// readSinkLog reads the newest compacted batch and those after it.
func readSinkLog(ctx context.Context, s store.Store, dir string) (sinkLog, error) {
	newest := -1
	compacted := -1
	err := s.List(ctx, dir, store.ListOptions{NamesOnly: true}, func(entry store.Entry) error {
		name, isCompact := strings.CutSuffix(path.Base(entry.Path), compactSuffix)
		if batch, err := strconv.ParseUint(name, 10, 31); err == nil {
			newest = max(newest, int(batch))
			if isCompact {
				compacted = max(compacted, int(batch))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if newest-compacted > maxLooseBatches {
		return nil, damagedLog(dir, "it has no compacted batch near its newest")
	}
	var files []string
	if compacted >= 0 {
		files = append(files, store.Join(dir, strconv.Itoa(compacted)+compactSuffix))
	}
	for batch := compacted + 1; batch <= newest; batch++ {
		files = append(files, store.Join(dir, strconv.Itoa(batch)))
	}
	read := func(ctx context.Context, file string) ([]sinkEntry, error) { return readBatch(ctx, s, file) }
	batches, err := parallel.Map(ctx, files, s.Concurrency(), read)
	if err != nil {
		return nil, err
	}
	log := sinkLog{}
	for _, entry := range slices.Concat(batches...) {
		if entry.Action == "delete" {
			delete(log, path.Base(entry.Path))
		} else {
			log[path.Base(entry.Path)] = entry.Size
		}
	}
	return log, nil
}

// maxLooseBatches is far above the 10 batches that Spark lets gather before it compacts them.
const maxLooseBatches = 1_000_000

func readBatch(ctx context.Context, s store.Store, file string) ([]sinkEntry, error) {
	text, err := store.ReadAll(ctx, s, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damagedLog(file, "this batch is missing")
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	version, lines, _ := bytes.Cut(text, []byte("\n"))
	if string(version) != "v1" {
		return nil, damagedLog(file, "it does not start with v1")
	}
	var entries []sinkEntry
	decoder := json.NewDecoder(bytes.NewReader(lines))
	for {
		var entry sinkEntry
		err := decoder.Decode(&entry)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, damagedLog(file, err.Error())
		}
		entries = append(entries, entry)
	}
}

func damagedLog(file, cause string) error {
	return failure.Refusef("%s, in the streaming log of a Spark file sink, cannot be read: %s. "+
		"Only that log says which files are committed, so restore it", file, cause)
}
