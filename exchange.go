package desilt

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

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
	return store.Write(ctx, s, path, write)
}

// SaveReport stores a report in a folder, under a name of its own.
func (e Exchange) SaveReport(ctx context.Context, dir string, report *Report) error {
	location := store.Join(dir, "result-"+rand.Text()+".json")
	return e.Save(ctx, location, func(w io.Writer) error { return json.NewEncoder(w).Encode(report) })
}

// LoadReports reads the reports in a file, or in the .json files of a folder.
func (e Exchange) LoadReports(ctx context.Context, location string) ([]Report, error) {
	s, path, err := e.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	paths, err := reportPaths(ctx, s, path)
	if err != nil {
		return nil, err
	}
	found, err := parallel.Map(ctx, paths, s.Concurrency(), func(ctx context.Context, path string) ([]Report, error) {
		r, err := s.Open(ctx, path)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		reports, err := ReadReports(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return reports, nil
	})
	return slices.Concat(found...), err
}

// reportPaths returns path if it is a file, or else the .json files under it, in order.
func reportPaths(ctx context.Context, s store.Store, path string) ([]string, error) {
	entry, err := s.Stat(ctx, path)
	if err == nil && !entry.Dir {
		return []string{path}, nil
	}
	var paths []string
	err = s.List(ctx, path, store.ListOptions{Recursive: true, NamesOnly: true}, func(entry store.Entry) error {
		if strings.HasSuffix(entry.Path, ".json") {
			paths = append(paths, entry.Path)
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}
