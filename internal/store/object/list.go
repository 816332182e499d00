package object

import (
	"context"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

const (
	parallelLists = 32
	// minKeysPerFolder is how many keys subfolders must hold, on average, for each to be listed by itself.
	minKeysPerFolder = 20
)

type listing struct {
	store.ListOptions
	store *Store
	// base is the path of the bucket and root is the key of the folder. Both are empty or end with a slash.
	base, root string
	ctx        context.Context
	group      *parallel.Group

	mu       sync.Mutex
	visit    func(store.Entry) error
	visitErr error
}

// List reads the subfolders of a large folder in parallel.
func (s *Store) List(ctx context.Context, dir string, options store.ListOptions, visit func(store.Entry) error) error {
	dir = store.Join(dir)
	l := &listing{ListOptions: options, store: s, root: keyOf(dir), visit: visit}
	l.base = strings.TrimSuffix(dir, l.root)
	l.group, l.ctx = parallel.WithContext(ctx)
	l.group.SetLimit(parallelLists)
	l.group.Go(func() error { return l.folder(l.root) })
	return l.group.Wait()
}

func (l *listing) folder(prefix string) error {
	query := Query{Prefix: prefix + l.Prefix, Deep: l.Recursive}
	if l.After != "" {
		query.After = l.root + l.After
	}
	for {
		var page Page
		err := l.store.send(l.ctx, list, l.base+prefix, func() (err error) {
			page, err = l.store.bucket.List(l.ctx, query)
			return err
		})
		if err != nil {
			return err
		}
		if query.Deep && query.Token == "" && l.After == "" && worthSplitting(page, prefix) {
			query.Deep = false
			continue
		}
		if err := l.deliver(page, prefix); err != nil || page.Next == "" {
			return err
		}
		query.Token = page.Next
	}
}

// worthSplitting judges by the first page whether the folder is large and its subfolders are well filled.
func worthSplitting(page Page, prefix string) bool {
	subfolders := map[string]bool{}
	for _, entry := range page.Entries {
		if name, _, nested := strings.Cut(strings.TrimPrefix(entry.Path, prefix), "/"); nested {
			subfolders[name] = true
		}
	}
	return page.Next != "" && len(subfolders) > 0 && len(subfolders)*minKeysPerFolder <= len(page.Entries)
}

func (l *listing) deliver(page Page, prefix string) error {
	for _, entry := range page.Entries {
		if !strings.HasPrefix(entry.Path, prefix) || entry.Path == prefix {
			continue
		}
		var err error
		if entry.Dir && l.Recursive {
			err = l.group.GoOrRun(func() error { return l.folder(entry.Path) })
		} else {
			err = l.emit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) emit(entry store.Entry) error {
	key, slashed := strings.CutSuffix(entry.Path, "/")
	// Hadoop and the consoles mark a folder with an empty object.
	if slashed && !entry.Dir || strings.TrimPrefix(key, l.root) <= l.After {
		return nil
	}
	entry.Path = l.base + key
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.visitErr == nil {
		l.visitErr = l.visit(entry)
	}
	return l.visitErr
}
