package lake

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/catalog"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/folder"
	"github.com/desilt/desilt/internal/table/ownership"
)

const parallelSearches = 32

// Visit receives a table, or else the error that kept it or a folder from being read.
// The error is a *Skipped for a view, and for whatever else in a catalog has nothing to measure.
type Visit func(name string, t table.Table, err error) error

// Discover visits each table under the roots once. A root is a table, a folder,
// a catalog or a namespace; one that holds no table is visited with an error.
// Visits run concurrently, and only an error from one of them ends the search.
func Discover(ctx context.Context, roots []string, options Options, visit Visit) error {
	s := &search{Options: options, visit: visit, visiting: make(chan struct{}, max(4, runtime.GOMAXPROCS(0)))}
	for _, root := range catalogsFirst(roots) {
		s.group, s.ctx = parallel.WithContext(ctx)
		s.group.SetLimit(parallelSearches)
		s.found.Store(false)
		s.group.Go(func() error { return s.root(root) })
		err := s.group.Wait()
		if err == nil && !s.found.Load() {
			empty := store.Missingf("%s holds no Delta, Iceberg, Parquet or ORC table; check the name", root)
			err = visit(root, nil, empty)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catalogsFirst lets a table that lies under a folder too be found by its name, with all that its catalog knows.
func catalogsFirst(roots []string) []string {
	var names, others []string
	for _, root := range roots {
		// An error is reported when the root is searched.
		if ref, _ := parseName(root); ref != nil {
			names = append(names, root)
		} else {
			others = append(others, root)
		}
	}
	return append(names, others...)
}

type search struct {
	Options
	visit Visit
	// visiting bounds the tables in memory at once.
	visiting chan struct{}
	// reported holds true names, because roots may overlap.
	reported sync.Map

	ctx   context.Context
	group *parallel.Group
	found atomic.Bool
}

func (s *search) report(name, trueName string, t table.Table, err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	s.found.Store(true)
	_, again := s.reported.LoadOrStore(trueName, true)
	if again {
		return nil
	}
	s.visiting <- struct{}{}
	defer func() { <-s.visiting }()
	if err != nil {
		t = nil
	}
	return s.visit(connect.Redact(name), t, err)
}

// share hands work to an idle worker, or does it at once.
func (s *search) share(work func() error) error {
	if s.group.TryGo(work) {
		return nil
	}
	return work()
}

func (s *search) root(root string) error {
	ref, err := parseName(root)
	if err != nil {
		return s.report(root, root, nil, err)
	}
	if ref != nil {
		return s.catalog(ref)
	}
	p, err := s.locate(s.ctx, root)
	if err != nil {
		return s.report(root, root, nil, err)
	}
	t, err := s.open(p)
	if t != nil || err != nil {
		return s.reportAt(p, t, err)
	}
	if err := p.mustExist(s.ctx); err != nil {
		return s.reportAt(p, nil, err)
	}
	return s.folder(p, nil)
}

func (s *search) catalog(root *reference) error {
	var stop error
	err := s.listCatalog(s.ctx, root, func(ref *reference, listed catalog.Listed) error {
		name := ref.String()
		switch {
		case listed.Err != nil:
			stop = s.report(name, name, nil, fmt.Errorf("cannot list its tables: %w", listed.Err))
		case listed.Unsupported != "":
			stop = s.report(name, name, nil, &Skipped{name, listed.Unsupported})
		default:
			stop = s.share(func() error { return s.named(ref) })
		}
		return stop
	})
	if stop != nil || err == nil {
		return stop
	}
	return s.report(root.String(), root.String(), nil, err)
}

// named reports a table in a catalog, and keeps a search of its folder from reporting it again.
func (s *search) named(ref *reference) error {
	name := ref.String()
	var t table.Table
	err := failure.Catch(func() (err error) {
		t, err = s.openInCatalog(s.ctx, ref)
		if err != nil {
			return err
		}
		return skipIfEmpty(s.ctx, t)
	})
	if err == nil && t.Folder() != "" {
		s.reported.Store(connect.Resolve(t.Folder()), true)
	}
	return s.report(name, name, t, err)
}

func skipIfEmpty(ctx context.Context, t table.Table) error {
	plain, isPlain := t.(*folder.Table)
	if !isPlain {
		return nil
	}
	hasData, _, err := plain.Survey(ctx)
	if err == nil && !hasData {
		return &Skipped{t.Name(), "it has no files"}
	}
	return err
}

// open returns the table at p if it has a log. A panic fails that table, and not the search.
func (s *search) open(p place) (t table.Logged, err error) {
	err = failure.Catch(func() (err error) {
		t, err = s.detect(s.ctx, p)
		return err
	})
	return t, err
}

func (s *search) reportAt(p place, t table.Table, err error) error {
	return s.report(p.location, connect.Resolve(p.location), t, err)
}

// child searches a subfolder. Above holds the true names of the folders that led here.
func (s *search) child(p place, above []string) error {
	t, err := s.open(p)
	if t != nil || err != nil {
		return s.reportAt(p, t, err)
	}
	return s.folder(p, above)
}

// folder searches a place that has no log. It is a table if it holds data files,
// itself or in partition folders. Other subfolders are searched in turn.
func (s *search) folder(p place, above []string) error {
	trueName := connect.Resolve(p.location)
	if slices.Contains(above, trueName) {
		return nil // A link leads in a circle.
	}
	above = append(slices.Clip(above), trueName)
	var plain, children []string
	mayBeTable := false
	err := p.store.List(s.ctx, p.location, store.ListOptions{NamesOnly: true}, func(entry store.Entry) error {
		switch name := path.Base(entry.Path); {
		case ownership.Hidden(name):
		case !entry.Dir:
			mayBeTable = mayBeTable || folder.MayHoldData(name) || s.LandingZones
		case folder.NamesPartition(name):
			mayBeTable = true
		default:
			plain = append(plain, name)
			children = append(children, entry.Path)
		}
		return nil
	})
	if err != nil {
		return s.reportAt(p, nil, err)
	}
	if mayBeTable {
		leastFiles := leastLandingFiles
		if len(above) == 1 && len(plain) == 0 {
			leastFiles = 1 // It was named, and holds nothing else.
		}
		t := s.withLanding(folder.Open(p.store, p.location, folder.Options{Skip: plain}), leastFiles)
		var hasData bool
		var nested []string
		err := failure.Catch(func() (err error) {
			hasData, nested, err = t.Survey(s.ctx)
			return err
		})
		if hasData || err != nil {
			if err := s.reportAt(p, t, err); err != nil {
				return err
			}
		}
		children = append(children, nested...)
	}
	for _, location := range children {
		if err := s.share(func() error { return s.child(place{p.store, location}, above) }); err != nil {
			return err
		}
	}
	return nil
}
