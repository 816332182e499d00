// Package delta reads and writes the transaction log of Delta Lake tables.
package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

const fewReads = 16

// Options adjust a Table. The zero value is ready for use.
type Options struct {
	// Name and Registration are set for a table that was found in a catalog.
	Name         string
	Registration ownership.Registration
	// Now is the clock. Nil means the system's.
	Now func() time.Time
	// Guard, if set, may refuse any operation that commits to an existing table.
	Guard func(context.Context, table.Snapshot) error
}

// Table is a Delta table, or the place for one. It is safe for concurrent use.
type Table struct {
	store    store.Store
	location string
	// root is the canonical location, with a final slash.
	root    string
	options Options
	parsed  *memo.Cache[logFile, []*block]
	judge   ownership.Judge

	mu     sync.Mutex
	latest *snapshot
	// planned is the snapshot whose files callers listed last, and so the likely base of their commits.
	planned atomic.Pointer[snapshot]
}

// Open reads nothing. If there is no table at the absolute location, Snapshot
// gives fs.ErrNotExist and an append creates it.
func Open(s store.Store, location string, options Options) *Table {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Table{
		store:    s,
		location: strings.TrimSuffix(location, "/"),
		root:     store.Join(store.Canonical(location)),
		options:  options,
		parsed:   memo.New[logFile, []*block](cacheSize),
	}
}

// Name implements table.Table.
func (t *Table) Name() string { return cmp.Or(t.options.Name, t.location) }

// Folder implements table.Table.
func (t *Table) Folder() string { return t.location }

// Store implements table.Table.
func (t *Table) Store() store.Store { return t.store }

// Snapshot implements table.Table.
func (t *Table) Snapshot(ctx context.Context) (table.Snapshot, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// refresh returns the newest snapshot.
func (t *Table) refresh(ctx context.Context) (s *snapshot, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A listing that races with writers can skip a commit, or name a file that is cleaned up next.
	for range 3 {
		s, err = t.load(ctx, newest, t.latest)
		if err == nil {
			t.latest = s
		}
		if isMissingTable(err) || !errors.Is(err, errGap) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return s, err
}

func isMissingTable(err error) bool { return errors.As(err, new(missingTable)) }

// load returns the snapshot of a version, reusing what an earlier one, if any, has read.
func (t *Table) load(ctx context.Context, version int64, earlier *snapshot) (*snapshot, error) {
	var hint int64
	var err error
	if earlier != nil {
		hint = earlier.checkpoint.version
	} else {
		hint, err = t.checkpointHint(ctx)
	}
	if err != nil {
		return nil, err
	}
	files, err := t.findSegment(ctx, version, hint)
	if err != nil {
		return nil, err
	}
	return t.readSegment(ctx, files, earlier)
}

func (t *Table) readSegment(ctx context.Context, files *segment, earlier *snapshot) (*snapshot, error) {
	s := &snapshot{table: t, version: files.version, last: files.last}
	var err error
	if earlier != nil && slices.Equal(earlier.checkpoint.parts, files.checkpoint.parts) {
		s.checkpoint = earlier.checkpoint
	} else {
		s.checkpoint, err = t.readCheckpoint(ctx, files.checkpoint)
		if err != nil {
			return nil, err
		}
	}
	s.tail, err = t.readCommits(ctx, s.checkpoint.version+1, files.commits, earlier)
	if err != nil {
		return nil, err
	}
	if earlier != nil && s.checkpoint == earlier.checkpoint && slices.Equal(s.tail, earlier.tail) {
		return earlier, nil
	}
	return s, s.reconcile(earlier)
}

// commit is what stays in memory of one version of the log.
type commit struct {
	header
	version int64
	file    logFile
	// keys identify the file actions, in order.
	keys []fileKey
	adds int
}

// readCommits reads the consecutive commits that start at a version, except those that known holds.
func (t *Table) readCommits(ctx context.Context, first int64, files []logFile, known *snapshot) ([]*commit, error) {
	commits := make([]*commit, len(files))
	var unread []*commit
	for i, file := range files {
		commits[i] = known.tailCommit(first + int64(i))
		if commits[i] == nil || commits[i].file != file {
			commits[i] = &commit{version: first + int64(i), file: file}
			unread = append(unread, commits[i])
		}
	}
	return commits, t.eachRead(ctx, len(unread), func(ctx context.Context, i int) error {
		c := unread[i]
		return t.readJSON(ctx, c.file, false, func(b *block) error {
			c.merge(&b.header)
			for k := range b.files {
				c.keys = append(c.keys, t.keyOf(&b.files[k]))
				if !b.files[k].remove {
					c.adds++
				}
			}
			return nil
		})
	})
}

// eachRead makes n reads, as many at once as pays. A few reads from a disk are quickest one by one.
func (t *Table) eachRead(ctx context.Context, n int, read func(context.Context, int) error) error {
	workers := t.store.Concurrency()
	if onDisk := t.store.Concurrency() <= 2*runtime.GOMAXPROCS(0); onDisk && n <= fewReads {
		workers = 1
	}
	return parallel.ForEach(ctx, n, workers, read)
}

var _ table.Logged = (*Table)(nil)
