package desilt

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// An Exchange passes plans and reports between machines, through any path or URL that they all reach.
type Exchange struct{ Access }

func (e Exchange) locate(ctx context.Context, location string) (store.Store, string, error) {
	return connect.Open(ctx, location, e.lakeOptions().Store)
}

// Open opens a file, such as a plan.
func (e Exchange) Open(ctx context.Context, location string) (io.ReadCloser, error) {
	s, path, err := e.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, path)
}

// Save stores what write produces. The file appears whole or not at all.
func (e Exchange) Save(ctx context.Context, location string, write func(io.Writer) error) error {
	s, path, err := e.locate(ctx, location)
	if err != nil {
		return err
	}
	w, err := s.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(w); err != nil {
		return err
	}
	return w.Close()
}

// SaveReport stores a report in a folder, under a name of its own.
func (e Exchange) SaveReport(ctx context.Context, dir string, report *Report) error {
	return e.Save(ctx, store.Join(dir, "result-"+rand.Text()+".json"),
		func(w io.Writer) error { return json.NewEncoder(w).Encode(report) })
}

// LoadReports reads the reports in a file, or in the .json files of a folder.
func (e Exchange) LoadReports(ctx context.Context, location string) ([]Report, error) {
	s, path, err := e.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if entry, err := s.Stat(ctx, path); err != nil || entry.Dir {
		paths = nil
		err := s.List(ctx, path, store.ListOptions{Recursive: true, NamesOnly: true}, func(entry store.Entry) error {
			if strings.HasSuffix(entry.Path, ".json") {
				paths = append(paths, entry.Path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(paths)
	found := make([][]Report, len(paths))
	var group parallel.Group
	group.SetLimit(s.Concurrency())
	for i, path := range paths {
		group.Go(func() error {
			r, err := s.Open(ctx, path)
			if err != nil {
				return err
			}
			defer r.Close()
			found[i], err = ReadReports(r)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}

// ReadReports reads reports in JSON, one after another. It passes over the output of a worker that only failed.
func ReadReports(r io.Reader) ([]Report, error) {
	var reports []Report
	for decoder := json.NewDecoder(r); ; {
		var report Report
		switch err := decoder.Decode(&report); {
		case errors.Is(err, io.EOF):
			return reports, nil
		case err != nil:
			return nil, failure.Usagef("this is not the result of a task: %w", err)
		case len(report.Tasks) > 0:
			reports = append(reports, report)
		}
	}
}
