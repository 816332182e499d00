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
	"github.com/desilt/desilt/internal/table/ownership"
)

// unfinishedSuffixes are what tools call a file until they rename it.
var unfinishedSuffixes = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".inprogress", "~"}

// logMarks are in the paths of a folder in which only a log knows which files count.
var logMarks = []string{"_delta_log/", "_spark_metadata/", ".hoodie/", "metadata/snap-"}

// file is a landing file, and what becomes of it in one round.
type file struct {
	store.Entry
	// name is the path below the source.
	name string
	key  ledger.Key
	// link is set if the file is known to be a symbolic link.
	link *link
	// prior is its entry in the ledger, if it has one.
	prior ledger.Entry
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
	// spoiled is why the whole file is set aside.
	spoiled *problem
}

// list returns the source's files, other than those in the table or among the rejects.
func (r *run) list(ctx context.Context, tableLocation string) ([]*file, error) {
	source := r.Source
	root, single, err := source.root(ctx)
	if err != nil {
		return nil, err
	}
	var files []*file
	prefix := store.Join(root)
	keyPrefix := r.keyPrefix(root)
	tablePrefix := store.Join(tableLocation)
	rejectsPrefix := store.Join(r.Rejects.Location)
	visit := func(entry store.Entry) error {
		if strings.HasPrefix(entry.Path, tablePrefix) ||
			r.Rejects.Store != nil && strings.HasPrefix(entry.Path, rejectsPrefix) {
			return nil
		}
		name := strings.TrimPrefix(entry.Path, prefix)
		if !r.selects(name) {
			return nil
		}
		if belongsToLog(name) {
			return failure.Refusef(
				"the source holds a table (%s), not all of whose files are current; give a folder of plain files, "+
					"or leave the table out with --exclude",
				entry.Path,
			)
		}
		if entry.Size > 0 && (single != nil || !isHidden(name)) {
			files = append(files, &file{Entry: entry, name: name, key: ledger.KeyOf(keyPrefix + name)})
		}
		return nil
	}
	if single != nil {
		err = visit(*single)
	} else {
		err = source.Store.List(ctx, root, store.ListOptions{Recursive: true}, visit)
	}
	return files, err
}

// keyPrefix returns what comes before a file's name in the ledger.
func (r *run) keyPrefix(root string) string { return store.Join(cmp.Or(r.SourceName, root)) }

// root returns the folder of the source, and the source itself if it is a file.
func (p Place) root(ctx context.Context) (dir string, single *store.Entry, err error) {
	dir, name := store.Split(p.Location)
	if name == "" {
		return p.Location, nil, nil
	}
	entry, err := p.Store.Stat(ctx, p.Location)
	_, hasFolders := p.Store.(store.InPlace)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err == nil && !entry.Dir:
		return dir, &entry, nil
	case missing && hasFolders:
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
