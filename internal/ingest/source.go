package ingest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/ingest/ledger"
	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/committed"
	"github.com/desilt/desilt/internal/table/ownership"
)

// unfinishedSuffixes are what tools call a file until they rename it.
var unfinishedSuffixes = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".inprogress", "~"}

// logMarks are in the paths of a folder in which only a log knows which files count.
var logMarks = []string{"_delta_log/", ".hoodie/", "metadata/snap-"}

// file is a landing file, and what becomes of it in one round.
type file struct {
	store.Entry
	// name is the path below the source.
	name string
	key  ledger.Key
	// source is the Source of its entry in the ledger.
	source uint64
	// mayGrow says that a writer could still add to it.
	mayGrow bool
	// alone says that it is the whole source.
	alone bool
	// link is set if the file is known to be a symbolic link.
	link *link
	// prior is its entry in the ledger, if it has one.
	prior ledger.Entry
	// start is the first bytes that it was last compared with, and startsSo the outcome.
	start    content
	startsSo bool
	// taken is the entry that the commit will record.
	taken ledger.Entry
	// from is how much of the content is in the table already.
	from int64
	// touched says that only its time has changed.
	touched bool
	// waiting says that it is still being written.
	waiting bool
	// rewritten says that the part of it that was loaded has changed.
	rewritten bool
	// unfinished says that it waits for the end of its last line.
	unfinished bool
	// prose says that it is left out for good, where others wait.
	prose bool
	// moved says that it was loaded under another name.
	moved bool
	// doubtful says that it starts as a loaded file did that is gone, but is not known to be that file.
	doubtful bool
	// envelope is the member in which its JSON seems to wrap the records.
	envelope string
	// spoiled is why the whole file is set aside.
	spoiled *problem
}

// named returns an entry with all that it takes from the file's name.
func (f *file) named(entry ledger.Entry) ledger.Entry {
	entry.Key = f.key
	entry.Source = f.source
	entry.Stem = hashName(stemOf(f.name))
	entry.Series = seriesOf(f.name)
	return entry
}

// listing is what the source holds.
type listing struct {
	// files are to be loaded, if they are new. The others are empty, hidden, excluded or not committed.
	files  []*file
	others []store.Entry
	// prefix comes before a file's name in its path, and keyPrefix before its name in the ledger.
	prefix, keyPrefix string
	// id marks the ledger's entries for the files whose paths give no column values.
	id uint64
	// single says that the source is one file, not a folder.
	single bool
}

func (l *listing) keyOf(name string) ledger.Key { return ledger.KeyOf(l.keyPrefix + name) }

// sourceOf returns the Source of a file's entry. A file can only have moved between names that have the same one,
// since equal bytes under day=1 and day=2 are different rows.
func (l *listing) sourceOf(name string) uint64 {
	if !strings.Contains(name, "=") {
		return l.id
	}
	var values []string
	for _, level := range hivepath.Parse(path.Dir(name)) {
		values = append(values, hivepath.Escape(level.Column)+"="+level.Value)
	}
	slices.Sort(values)
	return ledger.SourceOf(l.keyPrefix, values...)
}

// byKey returns the files and the others.
func (l *listing) byKey() map[ledger.Key]*file {
	all := make(map[ledger.Key]*file, len(l.files)+len(l.others))
	for _, entry := range l.others {
		all[l.keyOf(strings.TrimPrefix(entry.Path, l.prefix))] = &file{Entry: entry}
	}
	for _, f := range l.files {
		all[f.key] = f
	}
	return all
}

// list returns the source's files, other than those in the table or among the rejects.
func (r *run) list(ctx context.Context, tableLocation string) (*listing, error) {
	root, single, err := r.Source.root(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{prefix: store.Join(root), keyPrefix: r.keyPrefix(root), single: single != nil}
	l.id = ledger.SourceOf(l.keyPrefix)
	found := new(committed.Listing)
	if l.single {
		found.Files = []store.Entry{*single}
	} else {
		found, err = r.listFolder(ctx, root, tableLocation)
		if err != nil {
			return nil, err
		}
	}
	l.others = found.Uncommitted
	r.result.Uncommitted = int64(len(found.Uncommitted))
	// Whoever names one file, or allows no time to settle, says that the files are complete.
	mayGrow := r.Source.onDisk() && !l.single && r.Settle > 0
	for _, entry := range found.Files {
		name := strings.TrimPrefix(entry.Path, l.prefix)
		selected := r.selects(name)
		if selected && belongsToLog(name) {
			return nil, failure.Refusef("the source holds a table (%s), not all of whose files are current; "+
				"give a folder of plain files, or leave the table out with --exclude", entry.Path)
		}
		wanted := selected && entry.Size > 0 && (l.single || !isHidden(name))
		if wanted && !l.single && isDocument(name) {
			r.ignore(entry.Path)
			wanted = false
		}
		if !wanted {
			l.others = append(l.others, entry)
			continue
		}
		f := &file{Entry: entry, name: name, key: l.keyOf(name), source: l.sourceOf(name), mayGrow: mayGrow}
		f.alone = l.single
		l.files = append(l.files, f)
	}
	return l, nil
}

// listFolder follows a writer's record of its commits even if --exclude names that record.
func (r *run) listFolder(ctx context.Context, root, tableLocation string) (*committed.Listing, error) {
	tablePrefix := store.Join(tableLocation)
	rejectsPrefix := store.Join(r.Rejects.Location)
	var entries []store.Entry
	err := r.Source.Store.List(ctx, root, store.ListOptions{Recursive: true}, func(entry store.Entry) error {
		isReject := r.Rejects.Store != nil && strings.HasPrefix(entry.Path, rejectsPrefix)
		if !isReject && !strings.HasPrefix(entry.Path, tablePrefix) {
			entries = append(entries, entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return committed.Read(ctx, r.Source.Store, root, entries)
}

// keyPrefix returns what comes before a file's name in the ledger.
func (r *run) keyPrefix(root string) string { return store.Join(cmp.Or(r.SourceName, root)) }

func (p Place) onDisk() bool {
	_, inPlace := p.Store.(store.InPlace)
	return inPlace
}

// keepsTimes reports whether a file that is moved keeps its time. In a bucket, equal times show nothing.
func (p Place) keepsTimes() bool { return p.onDisk() || strings.HasPrefix(p.Location, "hdfs:") }

// root returns the folder of the source, and the source itself if it is a file.
func (p Place) root(ctx context.Context) (dir string, single *store.Entry, err error) {
	dir, name := store.Split(p.Location)
	if name == "" {
		return p.Location, nil, nil
	}
	entry, err := p.Store.Stat(ctx, p.Location)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err == nil && !entry.Dir:
		return dir, &entry, nil
	case missing && p.onDisk():
		return "", nil, store.Missingf(
			"there is nothing at %s; give a folder or a file, and pick among files with --include", p.Location)
	case missing:
		err = nil
	}
	return p.Location, nil, err
}

func (r *run) selects(name string) bool {
	matches := func(pattern string) bool {
		if strings.Contains(pattern, "/") {
			return doublestar.MatchUnvalidated(pattern, name)
		}
		return doublestar.MatchUnvalidated(pattern, path.Base(name))
	}
	return (len(r.Include) == 0 || slices.ContainsFunc(r.Include, matches)) && !slices.ContainsFunc(r.Exclude, matches)
}

func belongsToLog(name string) bool {
	return slices.ContainsFunc(logMarks, func(mark string) bool {
		at := strings.Index(name, mark)
		return at == 0 || at > 0 && name[at-1] == '/'
	})
}

func isHidden(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if ownership.Hidden(part) {
			return true
		}
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(unfinishedSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// labels returns the values in folder names such as day=2024-01-31.
func (f *file) labels() (labels []record.Token) {
	for _, level := range hivepath.Parse(path.Dir(f.name)) {
		token := record.Token{Kind: record.Label, Key: []byte(level.Column), Text: []byte(level.Value)}
		if level.Value == "" {
			token.Kind = record.Null
		}
		labels = append(labels, token)
	}
	return labels
}
