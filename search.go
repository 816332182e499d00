package desilt

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// tableSearch reads a T from each table under some roots. A table that cannot be read does not stop the rest.
type tableSearch[T any] struct {
	access Access
	// landingZones makes folders of landing files count as tables.
	landingZones bool
	// read is called for several tables at once.
	read func(context.Context, table.Table) (T, error)
	// exclude says why a table is left out, or "". It and onRead are optional, and called one at a time.
	exclude func(name string) string
	onRead  func(T)

	// mu guards the rest while the search runs.
	mu         sync.Mutex
	tables     []T
	failures   []survey.Failure
	skipped    []SkippedTable
	excluded   []report.Omission
	firstError error
}

// run fails if the roots stand for just one table, and that cannot be read.
func (s *tableSearch[T]) run(ctx context.Context, roots []string) error {
	if len(roots) == 0 {
		return failure.Usagef("name a table, or a folder or catalog to search")
	}
	file, err := s.access.config()
	if err != nil {
		return err
	}
	options := s.access.lakeOptions()
	options.LandingZones = s.landingZones
	visit := func(name string, t table.Table, err error) error { return s.visit(ctx, name, t, err) }
	if err := lake.Discover(ctx, locateAll(file, nil, roots), options, visit); err != nil {
		return err
	}
	if len(s.tables)+len(s.skipped) == 0 && len(s.failures) == 1 {
		return s.firstError
	}
	slices.SortFunc(s.skipped, func(a, b SkippedTable) int { return strings.Compare(a.Table, b.Table) })
	slices.SortFunc(s.excluded, func(a, b report.Omission) int { return strings.Compare(a.Table, b.Table) })
	return nil
}

func (s *tableSearch[T]) visit(ctx context.Context, name string, t table.Table, err error) error {
	if s.leaveOut(name, err) {
		return nil
	}
	var found T
	if err == nil {
		found, err = s.read(ctx, t)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(name, err)
		return ctx.Err()
	}
	s.tables = append(s.tables, found)
	if s.onRead != nil {
		s.onRead(found)
	}
	return nil
}

// leaveOut reports whether there is nothing to read under a name, and records why.
func (s *tableSearch[T]) leaveOut(name string, openErr error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if skipped, ok := errors.AsType[*lake.Skipped](openErr); ok {
		s.skipped = append(s.skipped, SkippedTable{Table: skipped.Name, Reason: skipped.Reason})
		return true
	}
	if s.exclude == nil {
		return false
	}
	reason := s.exclude(name)
	if reason != "" {
		s.excluded = append(s.excluded, report.Omission{Table: name, Reason: reason})
	}
	return reason != ""
}

// fail keeps the failures in order of name.
func (s *tableSearch[T]) fail(name string, err error) {
	byName := func(f survey.Failure, name string) int { return strings.Compare(f.Table, name) }
	at, _ := slices.BinarySearchFunc(s.failures, name, byName)
	s.failures = slices.Insert(s.failures, at, survey.Failure{Table: name, Error: err.Error()})
	s.firstError = cmp.Or(s.firstError, err)
}

// err is the error that goes with the result, if some tables could not be read.
func (s *tableSearch[T]) err() error {
	switch {
	case len(s.failures) == 0:
		return nil
	case len(s.tables) == 0:
		return errors.New("no table could be read")
	}
	return failure.Partialf("%s could not be read, such as %s",
		units.Plural(len(s.failures), "table"), s.failures[0].Table)
}

func publicFailures(failures []survey.Failure) []TableFailure {
	public := make([]TableFailure, len(failures))
	for i, failed := range failures {
		public[i] = TableFailure(failed)
	}
	return public
}

func redactAll(roots []string) []string {
	var redacted []string
	for _, root := range roots {
		// A page is read elsewhere, where "." names nothing.
		if absolute, err := filepath.Abs(root); err == nil && strings.HasPrefix(root, ".") {
			root = absolute
		}
		redacted = append(redacted, connect.Redact(root))
	}
	return redacted
}
